/* SPDX-License-Identifier: Apache-2.0 */
/* What the perf PMU can and cannot do. It reports few of its refusals, so they are made here. */
#include "daemon/plan/plan-steps.h"

/*
 * Where the timestamp option is wider than a bit, a value of n asks for one every 2^(n-1) cycles.
 * This is 512, which is within a microsecond on any core of 512 MHz or more.
 */
#define TIMESTAMP_INTERVAL 10

static const char *find_filter_obstacle(const struct plan *plan, const struct pmu *pmu)
{
	if (plan->filters->count > pmu->filter_limit)
		return "take this many filters";
	if (filters_have(plan->filters, FILTER_EXCLUDE))
		return "exclude a range";
	/* The driver begins in the stopped state whenever there is a start or stop filter. */
	if (filters_have(plan->filters, FILTER_STOP) && !filters_have(plan->filters, FILTER_START))
		return "take a stop filter without a start";
	array_for_each(filter, plan->filters) {
		if (filter_is_range(filter) != filter_is_range(plan->filters->items))
			return "mix ranges with start and stop filters";
		if (filter->path && request_is_cpu_wide(plan->request))
			return "filter by file when it traces whole CPUs";
		if (filter->path && strpbrk(filter->path, " ,\n"))
			return "filter by a path that holds a space or a comma";
		if (!filter->path && !filter_is_in_kernel(filter))
			return "filter by a user address without @FILE";
	}
	return NULL;
}

static const char *find_obstacle(const struct plan *plan, const struct pmu *pmu)
{
	const struct request *request = plan->request;

	if (!pmu->exists)
		return "run on this kernel, which has no cs_etm PMU";
	/* Thread IDs came in the same release as sinks that CPUs can share. */
	if (!pmu->fields[PMU_SINK].exists || !pmu->fields[PMU_THREAD_IDS].exists)
		return "run on a kernel before 5.2";
	if (request->stall)
		return "stall the core";
	if (request->sync_period)
		return "set the sync period";
	if (request->branch_broadcast && !pmu->fields[PMU_BRANCH_BROADCAST].exists)
		return "broadcast branches on this kernel";
	if (request->return_stack && !pmu->fields[PMU_RETURN_STACK].exists)
		return "use the return stack on this kernel";
	return find_filter_obstacle(plan, pmu);
}

int plan_check_perf(const struct plan *plan, const struct hardware_state *hardware,
		    struct cst_error **error)
{
	const char *obstacle = find_obstacle(plan, &hardware->kernel.pmu);

	if (!obstacle)
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED, "the perf back end cannot %s", obstacle);
	if (plan->request->backend == BACKEND_PERF)
		return error_hint(error, "use --backend=sysfs");
	return error_hint(error, "the sysfs back end can, but needs root and an ETR, ETF or ETB");
}

static void set_field(struct plan_sink *sink, const struct pmu *pmu, enum pmu_option option,
		      uint64_t value)
{
	const struct pmu_field *field = &pmu->fields[option];

	if (field->exists)
		sink->perf_config[field->word] |= value << field->shift;
}

int plan_configure_perf(struct plan *plan, const struct hardware_state *hardware,
			struct cst_error **error)
{
	const struct pmu *pmu = &hardware->kernel.pmu;

	plan->perf_type = pmu->type;
	array_for_each(sink, &plan->sinks) {
		set_field(sink, pmu, PMU_CYCLES, plan->request->cycles);
		set_field(sink, pmu, PMU_RETURN_STACK, plan->request->return_stack);
		set_field(sink, pmu, PMU_BRANCH_BROADCAST, plan->request->branch_broadcast);
		if (plan->has_timestamps)
			set_field(sink, pmu, PMU_TIMESTAMPS,
				  pmu->fields[PMU_TIMESTAMPS].width > 1 ? TIMESTAMP_INTERVAL : 1);
		set_field(sink, pmu, PMU_THREAD_IDS, plan->has_thread_ids);
		/* With no ID, each CPU takes its own TRBE. */
		if (sink->device->kind != DEVICE_TRBE)
			set_field(sink, pmu, PMU_SINK,
				  hardware_state_sink_of(hardware, sink->device)->perf_id);
	}
	if (plan->filters->count > 0 && !(plan->perf_filter = filters_to_perf(plan->filters)))
		return error_no_memory(error);
	return 0;
}
