/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/plan.h"

#include "common/util/text.h"
#include "daemon/plan/plan-steps.h"

int plan_note(struct plan *plan, char *text, struct cst_error **error)
{
	if (text && array_append(&plan->notes, text))
		return 0;
	free(text);
	return error_no_memory(error);
}

static const char *find_missing_feature(const struct request *request, const struct etm *etm)
{
	if (request->cycles && !(etm->modes & MODE_CYCLES))
		return "cycles";
	if (request->return_stack && !(etm->modes & MODE_RETURN_STACK))
		return "return-stack";
	if (request->branch_broadcast && !(etm->modes & MODE_BRANCH_BROADCAST))
		return "branch-broadcast";
	if (request->stall && !(etm->modes & MODE_STALL))
		return "stall";
	return request->sync_period && etm->has_fixed_sync_period ? "sync-period" : NULL;
}

static int check_unit(const struct plan *plan, const struct etm *etm, struct cst_error **error)
{
	const char *missing = find_missing_feature(plan->request, etm);
	unsigned int needed = 0;

	if (missing) {
		error_set(error, CST_ERROR_UNSUPPORTED, "%s (CPU %d) does not support --%s",
			  etm->device->name, etm->device->cpu, missing);
		return error_hint(error, "leave the option out, or pick other CPUs with --cpu");
	}
	array_for_each(filter, plan->filters)
		needed += filter_is_range(filter) ? 2 : 1;
	if (needed <= etm->comparator_count)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED,
		  "too many filters: they need %u address comparators, and %s (CPU %d) has %u",
		  needed, etm->device->name, etm->device->cpu, etm->comparator_count);
	return error_hint(error, "a range takes two and a start or stop takes one; 'filter FIRST / "
				 "LAST' covers neighbouring functions with one range");
}

static int check_sysfs(const struct plan *plan, const struct hardware_state *hardware,
		       struct cst_error **error)
{
	if (!hardware->may_write) {
		error_set(error, CST_ERROR_UNSUPPORTED,
			  "no permission to write to /" CORESIGHT_DEVICES);
		return error_hint(error, "run as root, with /sys writable");
	}
	array_for_each(filter, plan->filters)
		if (!filter->is_placed && request_is_cpu_wide(plan->request)) {
			error_set(error, CST_ERROR_UNSUPPORTED,
				  "'%s': each process loads %s at an address of its own",
				  filter->text, filter->path);
			return error_hint(error, "trace a command or a --pid instead of --all");
		}
	return 0;
}

const struct probe_findings *plan_findings(const struct plan *plan,
					   const struct hardware_state *hardware)
{
	return plan->backend == BACKEND_PERF ? &hardware->through_perf : &hardware->through_sysfs;
}

static const char *find_thread_id_problem(const struct plan *plan,
					  const struct hardware_state *hardware)
{
	bool is_vhe = hardware->kernel.level == KERNEL_AT_EL2;

	if (is_vhe && plan->backend == BACKEND_SYSFS)
		return "under a VHE kernel only perf can trace them";
	array_for_each(source, &plan->sources)
		if (!is_vhe && !(source->etm->modes & MODE_CONTEXT_ID))
			return "a trace unit lacks context IDs";
	if (hardware->kernel.is_in_pid_namespace)
		return "cstrace runs in a container's PID namespace";
	if (!plan_findings(plan, hardware)->lacks_thread_ids)
		return NULL;
	return hardware->kernel.level == KERNEL_LEVEL_UNKNOWN
		       ? "a test trace had none; that takes CONFIG_PID_IN_CONTEXTIDR and, with "
			 "VHE, "
			 "Linux 5.12"
		       : "a test trace had none; that takes CONFIG_PID_IN_CONTEXTIDR";
}

static const char *find_timestamp_problem(const struct plan *plan,
					  const struct hardware_state *hardware)
{
	/* perf fails to start a unit that has no counter to pace its timestamps. */
	array_for_each(source, &plan->sources)
		if (!(source->etm->modes & MODE_TIMESTAMPS) ||
		    (plan->backend == BACKEND_PERF && source->etm->counter_count == 0))
			return "a trace unit cannot make them";
	if (plan_findings(plan, hardware)->has_frozen_clock)
		return "they stood still in a test trace, so the board's timestamp generator is "
		       "off";
	return NULL;
}

static int choose_features(struct plan *plan, const struct hardware_state *hardware,
			   struct cst_error **error)
{
	const char *no_ids = find_thread_id_problem(plan, hardware);
	const char *no_time =
		plan->request->no_timestamps ? NULL : find_timestamp_problem(plan, hardware);

	plan->has_timestamps = !no_time && !plan->request->no_timestamps;
	plan->has_thread_ids = !no_ids;
	plan->is_in_pid_namespace = hardware->kernel.is_in_pid_namespace;
	plan->timestamp_problem = no_time;
	plan->thread_id_problem = no_ids;
	if (no_time && plan_note(plan, text_format("no timestamps: %s", no_time), error) < 0)
		return -1;
	return no_ids ? plan_note(plan, text_format("no thread IDs in the trace: %s", no_ids),
				  error)
		      : 0;
}

/* Linux saves a unit around a power-down where it is asked to, but up to 6.12 never a TRBE. */
static bool may_sleep(const struct plan *plan, const struct plan_source *source,
		      const struct hardware_state *hardware)
{
	const struct unit_state *unit = hardware_state_unit_of(hardware, source->device->cpu);

	return plan->sinks.items[source->sink].device->kind == DEVICE_TRBE ? unit->has_deep_idle
									   : unit->may_sleep;
}

/* Only root can hold deep idle off. Events that follow threads are programmed afresh each time. */
static void settle_idle(struct plan *plan, const struct hardware_state *hardware)
{
	bool may_hold = hardware->may_write || request_is_cpu_wide(plan->request);
	bool is_at_risk = false;

	array_for_each(source, &plan->sources)
		is_at_risk |= may_sleep(plan, source, hardware);
	plan->holds_idle = is_at_risk && may_hold && !plan->request->no_idle_hold;
	plan->may_lose_idle_units = is_at_risk && !plan->holds_idle;
}

static int make_for(enum backend backend, struct plan *plan, const struct hardware_state *hardware,
		    struct cst_error **error)
{
	plan->backend = backend;
	if (plan_route(plan, hardware, error) < 0)
		return -1;
	array_for_each(source, &plan->sources)
		if (check_unit(plan, source->etm, error) < 0)
			return -1;
	if ((backend == BACKEND_PERF ? plan_check_perf : check_sysfs)(plan, hardware, error) < 0 ||
	    choose_features(plan, hardware, error) < 0)
		return -1;
	settle_idle(plan, hardware);
	if (plan_size_buffers(plan, hardware, error) < 0)
		return -1;
	return backend == BACKEND_PERF ? plan_configure_perf(plan, hardware, error) : 0;
}

/* What a back end achieves: first the most CPUs, then thread IDs, then the better sink. */
static int compare_plans(const struct plan *a, const struct plan *b)
{
	if (a->sources.count != b->sources.count)
		return COMPARE(a->sources.count, b->sources.count);
	if (a->has_thread_ids != b->has_thread_ids)
		return COMPARE(a->has_thread_ids, b->has_thread_ids);
	return COMPARE(a->sinks.items->device->kind, b->sinks.items->device->kind);
}

/*
 * perf records no other process. But a filter on a file makes its events follow threads, and those
 * can lose trace on a shared sink. Under sysfs the filter itself keeps most other processes out.
 */
static bool wins_a_tie(const struct plan *perf)
{
	bool filters_program = false;

	if (request_is_cpu_wide(perf->request))
		return false;
	array_for_each(filter, perf->filters) {
		if (filter->path && !filter->is_in_program)
			return true;
		filters_program |= filter->is_in_program;
	}
	return !filters_program || perf->sources.count == perf->sinks.count;
}

/* Without thread IDs, only perf's events that follow threads keep other processes out. */
static bool prefers_perf(const struct plan *perf, const struct plan *sysfs)
{
	if (!sysfs->has_thread_ids && !request_is_cpu_wide(perf->request))
		return true;
	return compare_plans(perf, sysfs) + wins_a_tie(perf) > 0;
}

/* Of two refusals, the one from the back end that found a route says more. */
static int make_best(struct plan *plan, const struct hardware_state *hardware,
		     struct cst_error **error)
{
	cleanup_error struct cst_error *sysfs_error = NULL, *perf_error = NULL;
	struct plan perf = *plan;
	bool takes_perf;

	make_for(BACKEND_SYSFS, plan, hardware, &sysfs_error);
	make_for(BACKEND_PERF, &perf, hardware, &perf_error);
	if (sysfs_error && perf_error)
		takes_perf = perf.sources.count > plan->sources.count ||
			     (!hardware->may_write && cst_error_code(perf_error) == CST_ERROR_BUSY);
	else if (sysfs_error || perf_error)
		takes_perf = sysfs_error;
	else
		takes_perf = prefers_perf(&perf, plan);
	plan_free(takes_perf ? plan : &perf);
	if (takes_perf)
		*plan = perf;
	if (sysfs_error && perf_error)
		return error_move(error, takes_perf ? &perf_error : &sysfs_error);
	return 0;
}

int plan_make(struct plan *plan, const struct request *request, const filter_list *filters,
	      const struct hardware_state *hardware, struct cst_error **error)
{
	plan->request = request;
	plan->filters = filters;
	if (request->backend == BACKEND_AUTO)
		return make_best(plan, hardware, error);
	if (request->backend == BACKEND_PERF && plan_check_perf(plan, hardware, error) < 0)
		return -1;
	return make_for(request->backend, plan, hardware, error);
}

bool plan_shares_sinks(const struct plan *plan)
{
	return plan->sources.count > plan->sinks.count;
}

bool plan_keeps_panic(const struct plan *plan)
{
	array_for_each(sink, &plan->sinks)
		if (sink->keeps_panic)
			return true;
	return false;
}

size_t sink_source_count(const struct plan *plan, size_t sink)
{
	size_t count = 0;

	array_for_each(source, &plan->sources)
		count += source->sink == sink;
	return count;
}

void plan_free(struct plan *plan)
{
	array_for_each(note, &plan->notes)
		free(*note);
	array_free(&plan->notes);
	array_free(&plan->sources);
	array_free(&plan->sinks);
	free(plan->perf_filter);
	memset(plan, 0, sizeof(*plan));
}
