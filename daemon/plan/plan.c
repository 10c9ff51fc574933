/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/plan/plan.h"

#include <inttypes.h>

#include "common/util/text.h"
#include "daemon/plan/plan-steps.h"

#define DEFAULT_BUFFER_MOST (256 << 20)
#define DEFAULT_BUFFER_LEAST (1 << 20)
#define SHARE_OF_FREE_MEMORY 4
#define BYTES_PER_MICROSECOND 250 /* from each core */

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
		if (!filter->is_placed && plan->request->scope == SCOPE_ALL) {
			error_set(error, CST_ERROR_UNSUPPORTED,
				  "'%s': each process loads %s at an address of its own",
				  filter->text, filter->path);
			return error_hint(error, "trace a command or a --pid instead of --all");
		}
	return 0;
}

static const char *find_thread_id_problem(const struct plan *plan,
					  const struct hardware_state *hardware)
{
	if (hardware->kernel.level == KERNEL_AT_EL2)
		return plan->backend == BACKEND_SYSFS
			       ? "under a VHE kernel only perf can trace them"
			       : hardware->kernel.thread_id_problem;
	array_for_each(source, &plan->sources)
		if (!(source->etm->modes & MODE_CONTEXT_ID))
			return "a trace unit lacks context IDs";
	return hardware->kernel.thread_id_problem;
}

static int choose_features(struct plan *plan, const struct hardware_state *hardware,
			   struct cst_error **error)
{
	const char *problem = find_thread_id_problem(plan, hardware);
	bool can_stamp = true;

	array_for_each(source, &plan->sources) {
		/* perf fails to start a unit that has no counter to pace its timestamps. */
		can_stamp &= (source->etm->modes & MODE_TIMESTAMPS) &&
			     (plan->backend == BACKEND_SYSFS || source->etm->counter_count > 0);
		plan->holds_idle |=
			!plan->request->no_idle_hold &&
			hardware_state_unit_of(hardware, source->device->cpu)->may_sleep;
	}
	plan->has_timestamps = can_stamp && !plan->request->no_timestamps;
	plan->has_thread_ids = !problem;
	if (!can_stamp && !plan->request->no_timestamps &&
	    plan_note(plan, strdup("no timestamps: a trace unit cannot make them"), error) < 0)
		return -1;
	return problem ? plan_note(plan, text_format("no thread IDs in the trace: %s", problem),
				   error)
		       : 0;
}

static uint64_t power_of_two_above(uint64_t value)
{
	return value <= 1 ? 1 : 1ULL << (64 - __builtin_clzll(value - 1));
}

static uint64_t default_buffer_size(const struct plan *plan, const struct hardware_state *hardware)
{
	/* perf gives each CPU a buffer, and an ETR takes one more of the same size. */
	size_t count =
		plan->sinks.count + (plan->backend == BACKEND_PERF ? plan->sources.count : 0);
	uint64_t most = hardware->kernel.free_memory / SHARE_OF_FREE_MEMORY / count;
	uint64_t size = DEFAULT_BUFFER_MOST;

	/* A sample cannot fill a large buffer, and each drain pays to allocate it again. */
	if (plan->request->window)
		most = MIN(most, plan->request->window / 1000 * BYTES_PER_MICROSECOND * 8 *
					 plan->sources.count);
	while (size > most && size > DEFAULT_BUFFER_LEAST)
		size /= 2;
	return size;
}

static int size_sink(struct plan *plan, struct plan_sink *sink,
		     const struct hardware_state *hardware, struct cst_error **error)
{
	const struct device *device = sink->device;
	uint64_t asked = plan->request->buffer_size, page = hardware->page_size;
	bool is_perf = plan->backend == BACKEND_PERF;

	if (is_perf ? device->kind >= DEVICE_ETR
		    : hardware_state_sink_of(hardware, device)->is_resizable) {
		sink->may_shrink = !asked;
		sink->size = asked ? (asked + page - 1) / page * page
				   : default_buffer_size(plan, hardware);
		if (is_perf)
			sink->size = power_of_two_above(MAX(sink->size, 2 * page));
		return 0;
	}
	if (asked && asked != sink->size &&
	    plan_note(plan,
		      text_format("--buffer-size has no effect: the size of %s is fixed",
				  device->name),
		      error) < 0)
		return -1;
	if (device->kind == DEVICE_TPIU || device->kind == DEVICE_ETR || plan->request->ring)
		return 0;
	return plan_note(plan,
			 text_format("%s holds %" PRIu64 " KiB, which a core can fill in under a "
				     "millisecond: only the tail of the run may be kept",
				     device->name, sink->size >> 10),
			 error);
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
	array_for_each(sink, &plan->sinks)
		if (size_sink(plan, sink, hardware, error) < 0)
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

	if (perf->request->scope == SCOPE_ALL)
		return false;
	array_for_each(filter, perf->filters) {
		if (filter->path && !filter->is_in_program)
			return true;
		filters_program |= filter->is_in_program;
	}
	return !filters_program || perf->sources.count == perf->sinks.count;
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
		takes_perf = compare_plans(&perf, plan) + wins_a_tie(&perf) > 0;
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
