/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/capture/apply.h"

#include "daemon/capture/plan-steps.h"
#include "daemon/capture/setup.h"
#include "daemon/capture/tracer.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"

#define FIXED_TRACE_ID(cpu) (0x10 + 2 * (cpu))

static int decide(struct tracer *tracer, const struct request *request,
		  const struct tracer_options *options, struct cst_error **error)
{
	bool has_recovered;

	if (request_check(request, error) < 0)
		return -1;
	tracer->topology = topology_read(options->root ?: "/", error);
	if (!tracer->topology ||
	    lock_take(&tracer->lock, tracer_root(tracer), options->is_service, error) < 0)
		return -1;
	has_recovered = undo_log_recover(tracer->lock.directory, tracer->topology);
	if (filters_resolve(&tracer->filters, request, options->program, tracer_root(tracer),
			    error) < 0 ||
	    survey_read(&tracer->survey, tracer->topology, error) < 0 ||
	    plan_make(&tracer->plan, request, &tracer->filters, &tracer->survey, error) < 0)
		return -1;
	if (!has_recovered)
		return 0;
	return plan_note(&tracer->plan,
			 strdup("restored the hardware after an earlier cstrace was killed"),
			 error);
}

static int describe_units(struct tracer *tracer, struct cst_error **error)
{
	const struct plan *plan = &tracer->plan;

	tracer->sources = calloc(plan->sources.count, sizeof(*tracer->sources));
	if (!tracer->sources)
		return error_no_memory(error);
	for (size_t i = 0; i < plan->sources.count; i++) {
		const struct plan_source *source = &plan->sources.items[i];
		struct cst_unit *unit = &tracer->sources[i].unit;

		*unit = source->etm->unit;
		unit->registers[CST_TRCCONFIGR] = setup_config(plan, tracer->survey.kernel.level);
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
static bool needs_trial(const struct tracer *tracer)
{
	const struct plan *plan = &tracer->plan;

	if (plan->backend == BACKEND_PERF)
		return !tracer->survey.kernel.has_dynamic_trace_ids &&
		       plan->sinks.items->device->kind != DEVICE_TRBE;
	array_for_each(sink, &tracer->survey.sinks)
		if (sink->is_running && !sink->user)
			return true;
	return false;
}

static int run_trial(struct tracer *tracer, struct cst_error **error)
{
	if (tracer_start(tracer, error) < 0 || tracer_stop(tracer, error) < 0)
		return -1;
	array_for_each(sink, &tracer->plan.sinks) {
		sink_discard(sink->device);
		if (sink_select(sink->device, false, error) < 0)
			return -1;
	}
	return 0;
}

static int save_state(struct tracer *tracer, bool uses_sysfs, struct cst_error **error)
{
	if (undo_log_take(&tracer->found, &tracer->plan, &tracer->survey, uses_sysfs, error) < 0)
		return -1;
	for (size_t i = 0; uses_sysfs && i < tracer->plan.sources.count; i++) {
		struct undo_entry *entry = &tracer->found.items[i];
		struct etm_state state;

		if (tracer->plan.backend == BACKEND_PERF) {
			entry->our_mode = sysfs_number_or(
				&tracer->plan.sources.items[i].device->dir, "mode", 0);
			continue;
		}
		if (tracer_make_state(tracer, i, &state, error) < 0)
			return -1;
		entry->our_mode = state.mode;
	}
	if (tracer->lock.directory < 0)
		return 0;
	return undo_log_save(&tracer->found, tracer->lock.directory, &tracer->survey.kernel, error);
}

static int take_hardware(struct tracer *tracer, struct cst_error **error)
{
	bool is_sysfs = tracer->plan.backend == BACKEND_SYSFS, has_trial = needs_trial(tracer);

	/* Such a user goes through perf, and can no more put settings back than perf does. */
	if (!tracer->survey.may_write)
		return 0;
	if (save_state(tracer, is_sysfs || has_trial, error) < 0)
		return -1;
	if ((is_sysfs || has_trial) && tracer_clear_sinks(tracer, error) < 0)
		return -1;
	if (is_sysfs &&
	    tracer_program(tracer, tracer->survey.kernel.has_dynamic_trace_ids, error) < 0)
		return -1;
	return has_trial ? run_trial(tracer, error) : 0;
}

static int hold_idle(struct tracer *tracer, struct cst_error **error)
{
	if (tracer->plan.holds_idle)
		tracer->idle_hold = cpu_hold_awake(tracer_root(tracer), error);
	return tracer->plan.holds_idle && tracer->idle_hold < 0 ? -1 : 0;
}

struct tracer *tracer_open(const struct request *request, const struct tracer_options *options,
			   struct cst_error **error)
{
	CLEANUP(tracer_abandon) struct tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer) {
		error_no_memory(error);
		return NULL;
	}
	tracer->lock = LOCK_NONE;
	tracer->idle_hold = -1;
	tracer->hidden_thread = options->hidden_thread;
	if (decide(tracer, request, options, error) < 0 || describe_units(tracer, error) < 0 ||
	    hold_idle(tracer, error) < 0 || take_hardware(tracer, error) < 0)
		return NULL;
	return TAKE(tracer);
}

int tracer_close(struct tracer *tracer, struct cst_error **error)
{
	int status;

	if (!tracer)
		return 0;
	status = tracer_stop(tracer, error);
	if (tracer->found.count > 0)
		status |= undo_log_replay(&tracer->found, tracer->lock.directory, tracer->topology,
					  &tracer->survey.kernel, error);
	if (tracer->idle_hold >= 0)
		close(tracer->idle_hold);
	lock_release(&tracer->lock);
	free(tracer->sources);
	array_free(&tracer->found);
	plan_free(&tracer->plan);
	filters_free(&tracer->filters);
	survey_free(&tracer->survey);
	topology_free(tracer->topology);
	free(tracer);
	return status;
}

const struct plan *tracer_plan(const struct tracer *tracer)
{
	return &tracer->plan;
}

int tracer_root(const struct tracer *tracer)
{
	return tracer->topology->root;
}

const struct cst_unit *tracer_unit(const struct tracer *tracer, size_t index)
{
	return &tracer->sources[index].unit;
}

bool tracer_note_mapping(struct tracer *tracer, const char *path, uint64_t address, uint64_t size,
			 uint64_t offset)
{
	bool has_moved = filters_place(&tracer->filters, path, address, size, offset) &&
			 tracer->plan.backend == BACKEND_SYSFS;

	tracer->filters_have_moved |= has_moved;
	return has_moved;
}
