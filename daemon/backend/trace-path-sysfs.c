/* SPDX-License-Identifier: Apache-2.0 */
/* Programming, starting and stopping through sysfs. */

#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"
#include "daemon/plan/unit-setup.h"

#define BUFFER_SIZE_LEAST (64 << 10)

static int make_state(const struct trace_path *trace_path, size_t index, struct etm_state *state,
		      struct cst_error **error)
{
	const struct unit_setup setup = {
		.plan = &trace_path->plan,
		.etm = trace_path->plan.sources.items[index].etm,
		.kernel_level = trace_path->hardware.kernel.level,
		.found = &trace_path->found.items[index].state,
		.is_reset = trace_path->hardware.kernel.has_dynamic_trace_ids,
		.lifts_filters = trace_path->are_filters_lifted,
		.hidden_thread = trace_path->hidden_thread,
	};

	return setup_make_state(state, &setup, error);
}

static int write_units(struct trace_path *trace_path, bool resets, struct cst_error **error)
{
	for (size_t i = 0; i < trace_path->plan.sources.count; i++) {
		const struct etm *etm = trace_path->plan.sources.items[i].etm;
		struct etm_state state;

		if (make_state(trace_path, i, &state, error) < 0 ||
		    (resets && etm_reset(etm->device, error) < 0) ||
		    etm_state_write(&state, etm, error) < 0)
			return -1;
	}
	trace_path->filters_have_moved = false;
	return 0;
}

int trace_path_program_sysfs(struct trace_path *trace_path, struct cst_error **error)
{
	if (undo_log_take(&trace_path->found, &trace_path->plan, &trace_path->hardware, true,
			  error) < 0)
		return -1;
	for (size_t i = 0; i < trace_path->plan.sources.count; i++) {
		struct etm_state state;

		if (make_state(trace_path, i, &state, error) < 0)
			return -1;
		trace_path->found.items[i].our_mode = state.mode;
	}
	if (trace_path_save(trace_path, error) < 0 || trace_path_clear_sinks(trace_path, error) < 0)
		return -1;
	return write_units(trace_path, trace_path->hardware.kernel.has_dynamic_trace_ids, error);
}

static bool has_sink_running_alone(const struct hardware_state *hardware)
{
	array_for_each(sink, &hardware->sinks)
		if (sink->is_running && !sink->user)
			return true;
	return false;
}

/*
 * A sink that runs with no source enabled is either perf's, and a start is refused, or stuck with
 * stale trace, which a start and a read clear. Every start checks the units too.
 */
int trace_path_verify_sysfs(struct trace_path *trace_path, struct cst_error **error)
{
	if (!has_sink_running_alone(&trace_path->hardware))
		return 0;
	if (trace_path_start(trace_path, error) < 0 || trace_path_stop(trace_path, error) < 0)
		return -1;
	array_for_each(sink, &trace_path->plan.sinks) {
		sink_discard(sink->device);
		if (sink_select(sink->device, false, error) < 0)
			return -1;
	}
	return 0;
}

int trace_path_undo_sysfs(struct trace_path *trace_path, struct cst_error **error)
{
	int status = trace_path_stop(trace_path, error);

	return status | trace_path_restore(trace_path, error);
}

/* `mode` keeps bits that the unit ignores, so only the running unit can confirm them. */
static int check_running(struct trace_path *trace_path, size_t index, struct cst_error **error)
{
	uint32_t wanted = setup_config(&trace_path->plan, trace_path->hardware.kernel.level);
	uint32_t *config = &trace_path->sources[index].unit.registers[CST_TRCCONFIGR];

	if (trace_path_read_running(trace_path, index, config, error) < 0)
		return -1;
	if ((*config & CONFIG_FEATURES) != (wanted & CONFIG_FEATURES))
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trcconfig should be 0x%x, but the unit runs with 0x%x",
				 trace_path->plan.sources.items[index].device->name, wanted,
				 *config);
	trace_path->sources[index].is_verified = true;
	return 0;
}

/* The sink's buffer is allocated when its first source starts, so that is where it can fail. */
static int enable_first(struct trace_path *trace_path, const struct plan_source *source,
			struct cst_error **error)
{
	struct plan_sink *sink = &trace_path->plan.sinks.items[source->sink];
	uint64_t page = trace_path->hardware.page_size;

	for (;; trace_path_note_size(trace_path, source->sink, sink->size / 2 / page * page)) {
		cleanup_error struct cst_error *cause = NULL;

		if (trace_path_offer_size(trace_path, source->sink, error) < 0)
			return -1;
		if (source_enable(source->device, &cause) == 0)
			break;
		if (cst_error_errno(cause) != ENOMEM || !sink->is_resizable ||
		    sink->size / 2 < MAX(BUFFER_SIZE_LEAST, page))
			return error_move(error, &cause);
	}
	/* Before 4.19 nothing shows an ETR's size until it runs. */
	sink->size = sink_memory_size(sink->device);
	return 0;
}

static int start_sink(struct trace_path *trace_path, size_t sink_index, const cpu_set_t *online,
		      struct cst_error **error)
{
	struct plan_sink *sink = &trace_path->plan.sinks.items[sink_index];
	bool is_first = true;

	if (sink_select(sink->device, true, error) < 0)
		return -1;
	for (size_t i = 0; i < trace_path->plan.sources.count; i++) {
		const struct plan_source *source = &trace_path->plan.sources.items[i];

		if (source->sink != sink_index || !CPU_ISSET(source->device->cpu, online))
			continue;
		if ((is_first ? enable_first(trace_path, source, error)
			      : source_enable(source->device, error)) < 0)
			return -1;
		is_first = false;
		trace_path->sources[i].is_enabled = true;
		if (!trace_path->sources[i].is_verified && check_running(trace_path, i, error) < 0)
			return -1;
	}
	/* A source takes whichever flagged sink the driver finds first, so only one is flagged. */
	return trace_path->plan.sinks.count > 1 ? sink_select(sink->device, false, error) : 0;
}

bool trace_path_lift_filters(struct trace_path *trace_path, bool is_lifted)
{
	if (trace_path->filters.count == 0 || trace_path->are_filters_lifted == is_lifted)
		return false;
	trace_path->are_filters_lifted = is_lifted;
	trace_path->filters_have_moved = true;
	return true;
}

int trace_path_start(struct trace_path *trace_path, struct cst_error **error)
{
	cpu_set_t online;

	if (trace_path->is_running)
		return 0;
	if (trace_path->filters_have_moved && write_units(trace_path, false, error) < 0)
		return -1;
	cpu_read_online(trace_path_root(trace_path), &online);
	for (size_t i = 0; i < trace_path->plan.sinks.count; i++)
		if (start_sink(trace_path, i, &online, error) < 0) {
			trace_path_stop(trace_path, NULL);
			return -1;
		}
	trace_path->is_running = true;
	return 0;
}

int trace_path_stop(struct trace_path *trace_path, struct cst_error **error)
{
	int status = 0;

	for (size_t i = 0; trace_path->sources && i < trace_path->plan.sources.count; i++) {
		if (trace_path->sources[i].is_enabled)
			status |= source_disable(trace_path->plan.sources.items[i].device, error);
		trace_path->sources[i].is_enabled = false;
	}
	trace_path->is_running = false;
	return status;
}
