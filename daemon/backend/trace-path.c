/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/trace-path.h"

#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"
#include "daemon/plan/plan-steps.h"
#include "daemon/plan/unit-setup.h"

#define FIXED_TRACE_ID(cpu) (0x10 + 2 * (cpu))

static int decide(struct trace_path *trace_path, const struct request *request,
		  const struct trace_path_options *options, struct cst_error **error)
{
	bool has_recovered;

	if (request_check(request, error) < 0)
		return -1;
	trace_path->topology = topology_read(options->root ?: "/", error);
	if (!trace_path->topology || lock_take(&trace_path->lock, trace_path_root(trace_path),
					       options->is_service, error) < 0)
		return -1;
	has_recovered = undo_log_recover(trace_path->lock.directory, trace_path->topology);
	if (filters_resolve(&trace_path->filters, request, options->program,
			    trace_path_root(trace_path), error) < 0 ||
	    hardware_state_read(&trace_path->hardware, trace_path->topology, error) < 0 ||
	    plan_make(&trace_path->plan, request, &trace_path->filters, &trace_path->hardware,
		      error) < 0)
		return -1;
	if (!has_recovered)
		return 0;
	return plan_note(&trace_path->plan,
			 strdup("restored the hardware after an earlier cstrace was killed"),
			 error);
}

static int describe_units(struct trace_path *trace_path, struct cst_error **error)
{
	const struct plan *plan = &trace_path->plan;

	trace_path->sources = calloc(plan->sources.count, sizeof(*trace_path->sources));
	if (!trace_path->sources)
		return error_no_memory(error);
	for (size_t i = 0; i < plan->sources.count; i++) {
		const struct plan_source *source = &plan->sources.items[i];
		struct cst_unit *unit = &trace_path->sources[i].unit;

		*unit = source->etm->unit;
		unit->registers[CST_TRCCONFIGR] =
			setup_config(plan, trace_path->hardware.kernel.level);
		/* It runs out after 48 CPUs, but such machines have TRBE or send their IDs. */
		unit->registers[CST_TRCTRACEIDR] = MIN(FIXED_TRACE_ID(source->device->cpu), 0x6f);
	}
	return 0;
}

/*
 * Two things show only when sources start. A sink that runs with no source enabled is either
 * perf's, and the start is refused, or stuck with stale trace. And on older kernels anyone's
 * `reset` changes the trace IDs that perf then uses, and perf does not report them.
 */
static bool needs_trial(const struct trace_path *trace_path)
{
	const struct plan *plan = &trace_path->plan;

	if (plan->backend == BACKEND_PERF)
		return !trace_path->hardware.kernel.has_dynamic_trace_ids &&
		       plan->sinks.items->device->kind != DEVICE_TRBE;
	array_for_each(sink, &trace_path->hardware.sinks)
		if (sink->is_running && !sink->user)
			return true;
	return false;
}

static int run_trial(struct trace_path *trace_path, struct cst_error **error)
{
	if (trace_path_start(trace_path, error) < 0 || trace_path_stop(trace_path, error) < 0)
		return -1;
	array_for_each(sink, &trace_path->plan.sinks) {
		sink_discard(sink->device);
		if (sink_select(sink->device, false, error) < 0)
			return -1;
	}
	return 0;
}

static int save_state(struct trace_path *trace_path, bool uses_sysfs, struct cst_error **error)
{
	if (undo_log_take(&trace_path->found, &trace_path->plan, &trace_path->hardware, uses_sysfs,
			  error) < 0)
		return -1;
	for (size_t i = 0; uses_sysfs && i < trace_path->plan.sources.count; i++) {
		struct undo_entry *entry = &trace_path->found.items[i];
		struct etm_state state;

		if (trace_path->plan.backend == BACKEND_PERF) {
			entry->our_mode = sysfs_number_or(
				&trace_path->plan.sources.items[i].device->dir, "mode", 0);
			continue;
		}
		if (trace_path_make_state(trace_path, i, &state, error) < 0)
			return -1;
		entry->our_mode = state.mode;
	}
	if (trace_path->lock.directory < 0)
		return 0;
	return undo_log_save(&trace_path->found, trace_path->lock.directory,
			     &trace_path->hardware.kernel, error);
}

static int take_hardware(struct trace_path *trace_path, struct cst_error **error)
{
	bool is_sysfs = trace_path->plan.backend == BACKEND_SYSFS,
	     has_trial = needs_trial(trace_path);

	/* Such a user goes through perf, and can no more put settings back than perf does. */
	if (!trace_path->hardware.may_write)
		return 0;
	if (save_state(trace_path, is_sysfs || has_trial, error) < 0)
		return -1;
	if ((is_sysfs || has_trial) && trace_path_clear_sinks(trace_path, error) < 0)
		return -1;
	if (is_sysfs &&
	    trace_path_program(trace_path, trace_path->hardware.kernel.has_dynamic_trace_ids,
			       error) < 0)
		return -1;
	return has_trial ? run_trial(trace_path, error) : 0;
}

static int hold_idle(struct trace_path *trace_path, struct cst_error **error)
{
	if (trace_path->plan.holds_idle)
		trace_path->idle_hold = cpu_hold_awake(trace_path_root(trace_path), error);
	return trace_path->plan.holds_idle && trace_path->idle_hold < 0 ? -1 : 0;
}

struct trace_path *trace_path_open(const struct request *request,
				   const struct trace_path_options *options,
				   struct cst_error **error)
{
	CLEANUP(trace_path_abandon) struct trace_path *trace_path = calloc(1, sizeof(*trace_path));

	if (!trace_path) {
		error_no_memory(error);
		return NULL;
	}
	trace_path->lock = LOCK_NONE;
	trace_path->idle_hold = -1;
	trace_path->hidden_thread = options->hidden_thread;
	if (decide(trace_path, request, options, error) < 0 ||
	    describe_units(trace_path, error) < 0 || hold_idle(trace_path, error) < 0 ||
	    take_hardware(trace_path, error) < 0)
		return NULL;
	return TAKE(trace_path);
}

int trace_path_close(struct trace_path *trace_path, struct cst_error **error)
{
	int status;

	if (!trace_path)
		return 0;
	status = trace_path_stop(trace_path, error);
	if (trace_path->found.count > 0)
		status |=
			undo_log_replay(&trace_path->found, trace_path->lock.directory,
					trace_path->topology, &trace_path->hardware.kernel, error);
	if (trace_path->idle_hold >= 0)
		close(trace_path->idle_hold);
	lock_release(&trace_path->lock);
	free(trace_path->sources);
	array_free(&trace_path->found);
	plan_free(&trace_path->plan);
	filters_free(&trace_path->filters);
	hardware_state_free(&trace_path->hardware);
	topology_free(trace_path->topology);
	free(trace_path);
	return status;
}

const struct plan *trace_path_plan(const struct trace_path *trace_path)
{
	return &trace_path->plan;
}

int trace_path_root(const struct trace_path *trace_path)
{
	return trace_path->topology->root;
}

const struct cst_unit *trace_path_unit(const struct trace_path *trace_path, size_t index)
{
	return &trace_path->sources[index].unit;
}

bool trace_path_note_mapping(struct trace_path *trace_path, const char *path, uint64_t address,
			     uint64_t size, uint64_t offset)
{
	bool has_moved = filters_place(&trace_path->filters, path, address, size, offset) &&
			 trace_path->plan.backend == BACKEND_SYSFS;

	trace_path->filters_have_moved |= has_moved;
	return has_moved;
}
