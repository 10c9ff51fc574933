/* SPDX-License-Identifier: Apache-2.0 */
/* The ETM driver's attributes, with each kernel level's habits, and the unit's own filtering logic.
 */
#include <inttypes.h>
#include <stddef.h>

#include "tests/hw/sim/sim.h"

#define STARTED_BIT 27
#define NO_KERNEL_BIT 30
#define EL1_IGNORED 0x20

#define FIELD(name) offsetof(struct sim_config, name)

static const struct number {
	const char *name;
	size_t offset;
	uint64_t mask, least, limit;
} numbers[] = {
	{ "event_vinst", FIELD(event_vinst), 0xff, 0, 0 },
	{ "ns_exlevel_vinst", FIELD(ns_exlevel_vinst), 0x7, 0, 0 },
	{ "s_exlevel_vinst", FIELD(s_exlevel_vinst), 0xb, 0, 0 },
	{ "syncfreq", FIELD(syncfreq), 0x1f, 0, 0 },
	{ "cyc_threshold", FIELD(cyc_threshold), 0xfff, 4, 0 },
	{ "bb_ctrl", FIELD(bb_ctrl), 0x1ff, 0, 0 },
	{ "event_ts", FIELD(event_ts), 0xff, 0, 0 },
	{ "addr_idx", FIELD(addr_idx), 0xff, 0, SIM_COMPARATORS },
	{ "ctxid_idx", FIELD(ctxid_idx), 0xff, 0, 1 },
	{ "ctxid_pid", FIELD(ctxid_pid), UINT32_MAX, 0, 0 },
	{ "cntr_idx", FIELD(cntr_idx), 0xff, 0, 2 },
	{ "mode", FIELD(mode), 0xcfffffff, 0, 0 },
};

static const char *const address_files[] = { [SIM_SINGLE] = "addr_single",
					     [SIM_RANGE] = "addr_range",
					     [SIM_START] = "addr_start",
					     [SIM_STOP] = "addr_stop" };

static bool is(const char *name, const char *other)
{
	return strcmp(name, other) == 0;
}

static void set_range(struct sim_config *config, int index, uint64_t low, uint64_t high)
{
	config->address[index] = low;
	config->address[index + 1] = high;
	config->type[index] = config->type[index + 1] = SIM_RANGE;
}

static void set_direction(struct sim_config *config, int index, bool excludes)
{
	uint64_t pair = 1 << index / 2;

	config->includes = excludes ? config->includes & ~pair : config->includes | pair;
	config->excludes = excludes ? config->excludes | pair : config->excludes & ~pair;
}

static void set_defaults(const struct sim *sim, struct sim_config *config)
{
	*config = (struct sim_config){ .is_started = true, .event_vinst = 1, .syncfreq = 0xc };
	config->mode = sim->kernel.version >= 505 ? 1 << STARTED_BIT : 0;
	if (sim->kernel.version < 508) {
		set_range(config, 0, 0, UINT64_MAX);
		set_direction(config, 0, false);
	} else {
		config->s_exlevel_vinst = 0xb;
		config->ns_exlevel_vinst = sim->kernel.has_trbe ? 0 : 0x4;
	}
}

void sim_unit_boot(const struct sim *sim, struct sim_device *unit)
{
	set_defaults(sim, &unit->config);
	unit->hardware = (struct sim_config){ 0 };
	unit->trace_id = 0x10 + 2 * unit->cpu;
	unit->hardware_trace_id = 0;
}

static void leave_perf_state(const struct sim *sim, struct sim_config *config, enum sim_type filter)
{
	set_defaults(sim, config);
	if (filter == SIM_RANGE) {
		set_range(config, 0, 0x50007000, 0x50007100);
		set_direction(config, 0, false);
		config->mode = 0;
	} else if (filter == SIM_START) {
		*config = (struct sim_config){ .event_vinst = 1,
					       .syncfreq = 0xc,
					       .address = { 0x50007000, 0x50001080 },
					       .type = { SIM_START, SIM_STOP } };
	}
	config->mode |= 1 << NO_KERNEL_BIT;
	config->features = 0x840;
	config->event_ts = 2;
	config->cntrldvr[0] = 1;
	if (sim->kernel.version < 508)
		config->ignored_levels[0] = config->ignored_levels[1] = EL1_IGNORED;
	else
		config->ns_exlevel_vinst = 0x6;
}

void sim_run_perf(struct sim *sim, enum sim_type filter)
{
	for (int cpu = 0; cpu < sim->cpu_count; cpu++)
		leave_perf_state(sim, &sim->devices[cpu].config, filter);
}

static void reset(const struct sim *sim, struct sim_device *unit)
{
	const struct sim_config old = unit->config;
	struct sim_config *config = &unit->config;
	int version = sim->kernel.version;

	*config = (struct sim_config){ .features = old.features,
				       .cyc_threshold = old.cyc_threshold,
				       .bb_ctrl = old.bb_ctrl,
				       .event_vinst = 1,
				       .syncfreq = 8 };
	if (version < 508) {
		config->is_started = old.is_started;
		config->event_vinst |= old.event_vinst;
		config->ns_exlevel_vinst = old.ns_exlevel_vinst;
		config->s_exlevel_vinst = old.s_exlevel_vinst;
	} else if (version >= 510) {
		config->is_started = true;
		config->mode = 1 << STARTED_BIT;
	}
	if (version < 603)
		unit->trace_id = unit->cpu + 1;
}

static void apply_mode(const struct sim *sim, struct sim_config *config)
{
	uint64_t mode = config->mode;

	config->is_started = BIT(mode, STARTED_BIT);
	config->features = BIT(mode, 4) << 3 | BIT(mode, 5) << 4 | (mode & 0x18c0);
	if (sim->kernel.version < 505 && config->addr_idx % 2 == 0 &&
	    config->type[config->addr_idx] == SIM_RANGE)
		set_direction(config, config->addr_idx, BIT(mode, 0));
	if (BIT(mode, NO_KERNEL_BIT) && sim->kernel.version >= 510)
		config->ns_exlevel_vinst = 0x6;
	else if (BIT(mode, NO_KERNEL_BIT))
		config->ignored_levels[0] = config->ignored_levels[1] = EL1_IGNORED;
}

static enum sim_type type_of_file(const char *name)
{
	for (enum sim_type type = SIM_SINGLE; type <= SIM_STOP; type++)
		if (is(name, address_files[type]))
			return type;
	return SIM_NONE;
}

static bool allows(const struct sim_config *config, enum sim_type type)
{
	const uint64_t *now = &config->type[config->addr_idx];

	if (type == SIM_RANGE && (config->addr_idx % 2 || now[0] != now[1]))
		return false;
	return *now == SIM_NONE || *now == type;
}

static int write_address(const struct sim *sim, struct sim_config *config, enum sim_type type,
			 const char *value)
{
	int index = config->addr_idx;
	char *end;
	uint64_t low = strtoull(value, &end, 16), high = strtoull(end, NULL, 16);

	if (type == SIM_RANGE && (!*end || low > high))
		return EINVAL;
	if (!allows(config, type))
		return EPERM;
	if (type == SIM_RANGE) {
		set_range(config, index, low, high);
		set_direction(config, index, BIT(config->mode, 0));
		return 0;
	}
	config->address[index] = low;
	config->type[index] = type;
	config->is_started |= type != SIM_SINGLE && sim->kernel.version < 505;
	return 0;
}

/* Gives the attribute's place, or NULL. */
static uint64_t *find_number(const struct sim *sim, struct sim_config *config, const char *name,
			     struct number *rule)
{
	*rule = (struct number){ .mask = UINT32_MAX };
	if (is(name, "cntrldvr"))
		return &config->cntrldvr[config->cntr_idx];
	if (is(name, "addr_exlevel_s_ns") && sim->kernel.version >= 505)
		return &config->ignored_levels[config->addr_idx];
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (is(name, numbers[i].name)) {
			*rule = numbers[i];
			return (uint64_t *)((char *)config + rule->offset);
		}
	return NULL;
}

int sim_unit_write(struct sim *sim, struct sim_device *unit, const char *name, const char *value)
{
	struct sim_config *config = &unit->config;
	struct number rule;
	uint64_t *place = find_number(sim, config, name, &rule);
	uint64_t number = strtoull(value, NULL, 16) & rule.mask;

	if (type_of_file(name))
		return write_address(sim, config, type_of_file(name), value);
	if (is(name, "reset"))
		reset(sim, unit);
	else if (is(name, "addr_ctxtype"))
		config->needs_context[config->addr_idx] = is(value, "ctxid");
	else if (!place)
		return ENOENT;
	else if (number < rule.least || (rule.limit && number >= rule.limit))
		return EINVAL;
	else
		*place = number;
	if (is(name, "mode"))
		apply_mode(sim, config);
	return 0;
}

int sim_unit_read(struct sim *sim, struct sim_device *unit, const char *name, char *value)
{
	struct sim_config *config = &unit->config;
	const uint64_t *address = &config->address[config->addr_idx];
	struct number rule;
	const uint64_t *place = find_number(sim, config, name, &rule);
	enum sim_type type = type_of_file(name);

	if (type && !allows(config, type))
		return EPERM;
	if (type == SIM_RANGE)
		sprintf(value, "0x%" PRIx64 " 0x%" PRIx64, address[0], address[1]);
	else if (type || place)
		sprintf(value, "0x%" PRIx64, type ? *address : *place);
	else if (is(name, "addr_ctxtype"))
		strcpy(value, config->needs_context[config->addr_idx] ? "ctxid" : "none");
	else if (is(name, "addr_cmp_view") && sim->kernel.version >= 505)
		sprintf(value, "range %s",
			BIT(config->excludes, config->addr_idx / 2) ? "exclude" : "include");
	else if (is(name, "ctxid_masks"))
		strcpy(value, "0x0 0x0");
	else if (is(name, "mgmt/trcconfig"))
		sprintf(value, "0x%" PRIx64, unit->hardware.features);
	else if (is(name, "mgmt/trctraceid"))
		sprintf(value, "0x%x",
			sim->kernel.version >= 603 ? unit->trace_id : unit->hardware_trace_id);
	else
		return ENOENT;
	return 0;
}

static bool applies(const struct sim_config *config, int index, int level, int tid)
{
	return !BIT(config->ignored_levels[index], 4 + level) &&
	       (!config->needs_context[index] || config->ctxid_pid == (uint64_t)tid);
}

bool sim_execute(struct sim_config *config, uint64_t address, int level, int tid)
{
	bool is_included = !config->includes, is_excluded = false, stops = false, is_traced;

	for (int i = 0; i < SIM_COMPARATORS; i++) {
		if (!applies(config, i, level, tid))
			continue;
		config->is_started |= config->type[i] == SIM_START && config->address[i] == address;
		stops |= config->type[i] == SIM_STOP && config->address[i] == address;
		if (i % 2 == 0 && address >= config->address[i] &&
		    address <= config->address[i + 1]) {
			is_included |= BIT(config->includes, i / 2);
			is_excluded |= BIT(config->excludes, i / 2);
		}
	}
	is_traced = config->is_started && config->event_vinst == 1 && is_included && !is_excluded &&
		    !BIT(config->ns_exlevel_vinst, level);
	config->is_started &= !stops;
	return is_traced;
}
