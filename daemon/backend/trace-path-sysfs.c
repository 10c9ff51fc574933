/* SPDX-License-Identifier: Apache-2.0 */
/* Programming, starting and stopping through sysfs. */

#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"
#include "daemon/plan/unit-setup.h"

#define BUFFER_SIZE_LEAST (64 << 10)
#define TRACE_ID_MOST 0x6f

int trace_path_make_state(const struct trace_path *trace_path, size_t index,
			  struct etm_state *state, struct cst_error **error)
{
	const struct unit_setup setup = {
		.plan = &trace_path->plan,
		.etm = trace_path->plan.sources.items[index].etm,
		.kernel_level = trace_path->hardware.kernel.level,
		.found = &trace_path->found.items[index].state,
		.is_reset = trace_path->hardware.kernel.has_dynamic_trace_ids,
		.hidden_thread = trace_path->hidden_thread,
	};

	return setup_make_state(state, &setup, error);
}

int trace_path_program(struct trace_path *trace_path, bool resets, struct cst_error **error)
{
	for (size_t i = 0; i < trace_path->plan.sources.count; i++) {
		const struct etm *etm = trace_path->plan.sources.items[i].etm;
		struct etm_state state;

		if (trace_path_make_state(trace_path, i, &state, error) < 0 ||
		    (resets && etm_reset(etm->device, error) < 0) ||
		    etm_state_write(&state, etm, error) < 0)
			return -1;
	}
	trace_path->filters_have_moved = false;
	return 0;
}

int trace_path_clear_sinks(const struct trace_path *trace_path, struct cst_error **error)
{
	array_for_each(sink, &trace_path->hardware.sinks)
		if (sink->is_selected && sink_select(sink->device, false, error) < 0)
			return -1;
	return 0;
}

/* `mode` keeps bits that the unit ignores, so only the running unit can confirm them. */
static int verify(struct trace_path *trace_path, size_t index, struct cst_error **error)
{
	const struct etm *etm = trace_path->plan.sources.items[index].etm;
	uint32_t wanted = setup_config(&trace_path->plan, trace_path->hardware.kernel.level);
	uint32_t *registers = trace_path->sources[index].unit.registers;
	struct cst_unit running = { 0 };

	if (etm_read_running(etm, &running, error) < 0)
		return -1;
	registers[CST_TRCTRACEIDR] = running.registers[CST_TRCTRACEIDR];
	if (registers[CST_TRCTRACEIDR] == 0 || registers[CST_TRCTRACEIDR] > TRACE_ID_MOST)
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trctraceid should be 0x1 to 0x6f, but the unit has 0x%x",
				 etm->device->name, registers[CST_TRCTRACEIDR]);
	if (trace_path->plan.backend == BACKEND_PERF)
		return 0;
	registers[CST_TRCCONFIGR] = running.registers[CST_TRCCONFIGR];
	if ((registers[CST_TRCCONFIGR] & CONFIG_FEATURES) != (wanted & CONFIG_FEATURES))
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trcconfig should be 0x%x, but the unit runs with 0x%x",
				 etm->device->name, wanted, registers[CST_TRCCONFIGR]);
	trace_path->sources[index].is_verified = true;
	return 0;
}

static bool sets_size(const struct trace_path *trace_path, const struct plan_sink *sink)
{
	return trace_path->plan.backend == BACKEND_SYSFS &&
	       hardware_state_sink_of(&trace_path->hardware, sink->device)->is_resizable;
}

/* The sink's buffer is allocated when its first source starts, so that is where it can fail. */
static int enable_first(const struct trace_path *trace_path, const struct device *source,
			struct plan_sink *sink, struct cst_error **error)
{
	for (;; sink->size /= 2) {
		cleanup_error struct cst_error *cause = NULL;

		if (sets_size(trace_path, sink) &&
		    sysfs_set_number(&sink->device->dir, "buffer_size", sink->size, error) < 0)
			return -1;
		if (source_enable(source, &cause) == 0)
			break;
		if (cst_error_errno(cause) != ENOMEM || !sink->may_shrink ||
		    !sets_size(trace_path, sink) || sink->size <= BUFFER_SIZE_LEAST)
			return error_move(error, &cause);
	}
	/* Before 4.19 nothing shows an ETR's size until it runs. */
	if (trace_path->plan.backend == BACKEND_SYSFS)
		sink->size = sink_size(sink->device);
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
		if ((is_first ? enable_first(trace_path, source->device, sink, error)
			      : source_enable(source->device, error)) < 0)
			return -1;
		is_first = false;
		trace_path->sources[i].is_enabled = true;
		if (!trace_path->sources[i].is_verified && verify(trace_path, i, error) < 0)
			return -1;
	}
	/* A source takes whichever flagged sink the driver finds first, so only one is flagged. */
	return trace_path->plan.sinks.count > 1 ? sink_select(sink->device, false, error) : 0;
}

int trace_path_start(struct trace_path *trace_path, struct cst_error **error)
{
	cpu_set_t online;

	if (trace_path->is_running)
		return 0;
	if (trace_path->filters_have_moved && trace_path_program(trace_path, false, error) < 0)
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
