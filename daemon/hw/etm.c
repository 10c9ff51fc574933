/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/etm.h"

#define AUTH_DENIED 2
#define AUTH_GRANTED 3
#define ETM_4_4 0x44

enum { SAVE_IF_FIRMWARE_ASKS, SAVE_NEVER, SAVE_ALWAYS };

static int read_registers(struct etm *etm, struct cst_error **error)
{
	static const int numbers[] = { 0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13 };
	const struct sysfs_dir *dir = &etm->device->dir;
	uint32_t *registers = etm->unit.registers;

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		char name[32];
		uint64_t value;

		snprintf(name, sizeof(name), "trcidr/trcidr%d", numbers[i]);
		if (sysfs_read_number(dir, name, &value, error) < 0)
			return -1;
		registers[CST_TRCIDR0 + numbers[i]] = value;
	}
	registers[CST_TRCAUTHSTATUS] = sysfs_number_or(dir, "mgmt/trcauthstatus", 0);
	registers[CST_TRCDEVARCH] = sysfs_number_or(dir, "mgmt/trcdevarch", 0);
	return 0;
}

static uint32_t supported_modes(const uint32_t *id)
{
	return (BIT(id[0], 5) ? MODE_BRANCH_BROADCAST : 0) | (BIT(id[0], 7) ? MODE_CYCLES : 0) |
	       (BIT(id[0], 9) ? MODE_RETURN_STACK : 0) |
	       (BITS(id[0], 28, 24) ? MODE_TIMESTAMPS : 0) |
	       (BITS(id[2], 9, 5) ? MODE_CONTEXT_ID : 0) |
	       /* The unit can ask for a stall, and the core heeds it. */
	       (BIT(id[3], 26) && BIT(id[3], 27) ? MODE_STALL : 0);
}

static bool survives_idle(const struct device *device)
{
	const struct sysfs_dir module = { device->dir.root, "sys/module/coresight_etm4x" };
	uint64_t policy = sysfs_number_or(&module, "parameters/pm_save_enable", SAVE_NEVER);

	return policy == SAVE_ALWAYS ||
	       (policy == SAVE_IF_FIRMWARE_ASKS &&
		sysfs_has(&device->dir, "../of_node/arm,coresight-loses-context-with-cpu"));
}

static uint32_t authorization(const struct etm *etm)
{
	return BITS(etm->unit.registers[CST_TRCAUTHSTATUS], 3, 2);
}

void etm_read_counts(struct etm *etm, const struct device *device)
{
	uint64_t pairs = sysfs_number_or(&device->dir, "nr_addr_cmp", 0);

	*etm = (struct etm){
		.device = device,
		.comparator_count = MIN(2 * pairs, ETM_COMPARATOR_LIMIT),
		.context_comparator_count = sysfs_number_or(&device->dir, "numcidc", 0),
		.counter_count = sysfs_number_or(&device->dir, "nr_cntr", 0),
	};
}

int etm_reset(const struct device *device, struct cst_error **error)
{
	return sysfs_write(&device->dir, "reset", "1", error);
}

int etm_read(struct etm *etm, const struct device *device, struct cst_error **error)
{
	const uint32_t *id = &etm->unit.registers[CST_TRCIDR0];

	etm_read_counts(etm, device);
	etm->unit.protocol = device->kind == DEVICE_ETE ? CST_PROTOCOL_ETE : CST_PROTOCOL_ETM4;
	etm->unit.profile = CST_PROFILE_A;
	if (read_registers(etm, error) < 0)
		return -1;
	etm->modes = supported_modes(id);
	etm->secure_levels = BITS(id[3], 19, 16);
	etm->normal_levels = BITS(id[3], 22, 20);
	etm->least_cycle_threshold = BITS(id[3], 11, 0);
	etm->has_fixed_sync_period = BIT(id[3], 25);
	/* From ETMv4.4 on, the kernel can allow self-hosted trace whatever these signals say. */
	etm->is_forbidden = authorization(etm) == AUTH_DENIED && BITS(id[1], 11, 4) < ETM_4_4;
	etm->survives_idle = survives_idle(device);
	return 0;
}

bool etm_is_authorized(const struct etm *etm)
{
	return authorization(etm) == AUTH_GRANTED;
}

const char *etm_find_obstacle(const struct etm *etm)
{
	const struct sysfs_dir *dir = &etm->device->dir;
	char view[SYSFS_VALUE_SIZE];

	if (sysfs_number_or(dir, "event_vinst", 1) != 1)
		return "event_vinst is not 1";
	if (sysfs_number_or(dir, "ns_exlevel_vinst", 0) & 1)
		return "ns_exlevel_vinst excludes user code";
	/* Kernels without this file boot started, whatever `mode` says. */
	if (sysfs_read(dir, "addr_cmp_view", view, NULL) < 0)
		return NULL;
	if (strstr(view, "include") && !strstr(view, "0xffffffffffffffff"))
		return "an address filter is set";
	return sysfs_number_or(dir, "mode", 0) & MODE_STARTED ? NULL
							      : "mode lacks bit 27 (started)";
}

bool source_is_enabled(const struct device *source)
{
	return sysfs_number_or(&source->dir, "enable_source", 0);
}

static const char *refusal_hint(int cause)
{
	switch (cause) {
	case EBUSY:
		return "perf, a debugger or a reader of the sink holds the hardware; end it first";
	case ENOMEM:
		return "the kernel has no memory for even a small buffer; free some, or use "
		       "--sink=etf";
	case EINVAL:
		return "the driver found no path to the sink, or a trace ID in use; see dmesg and "
		       "`cstrace topology`";
	default:
		return "see dmesg, and run `cstrace doctor`";
	}
}

int source_enable(const struct device *source, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	if (sysfs_set(&source->dir, "enable_source", "1", &cause) == 0)
		return 0;
	error_hint(&cause, "%s", refusal_hint(cst_error_errno(cause)));
	return error_move(error, &cause);
}

int source_disable(const struct device *source, struct cst_error **error)
{
	return sysfs_set(&source->dir, "enable_source", "0", error);
}

int etm_read_running(const struct etm *etm, struct cst_unit *unit, struct cst_error **error)
{
	uint64_t config, trace_id;

	if (sysfs_read_number(&etm->device->dir, "mgmt/trcconfig", &config, error) < 0 ||
	    sysfs_read_number(&etm->device->dir, "mgmt/trctraceid", &trace_id, error) < 0)
		return -1;
	unit->registers[CST_TRCCONFIGR] = config;
	unit->registers[CST_TRCTRACEIDR] = trace_id;
	return 0;
}
