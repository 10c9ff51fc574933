/* SPDX-License-Identifier: Apache-2.0 */
/* Why a unit that accepted every setting may have traced nothing, likeliest first. */
#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/cpu.h"

static int say_why(const struct plan_source *source, const char *reason, const char *hint,
		   struct cst_error **error)
{
	error_set(error, CST_ERROR_EMPTY, "%s (CPU %d) traced nothing: %s", source->device->name,
		  source->device->cpu, reason);
	return error_hint(error, "%s", hint);
}

static const struct filter *find_limiting_filter(const filter_list *filters)
{
	const struct filter *found = NULL;

	array_for_each(filter, filters)
		if ((filter->kind == FILTER_INCLUDE || filter->kind == FILTER_START) &&
		    (!found || !filter->is_placed))
			found = filter;
	return found;
}

static int blame_filter(const struct trace_path *trace_path, const struct plan_source *source,
			const struct filter *filter, struct cst_error **error)
{
	char reason[PATH_MAX];

	/* Under perf the kernel places filters, and does not say so. */
	if (!filter->is_placed && !trace_path_methods(trace_path)->kernel_places_filters)
		snprintf(reason, sizeof(reason), "%s was never loaded", filter->path);
	else
		snprintf(reason, sizeof(reason), "no code that matches '%s' ran on it",
			 filter->text);
	return say_why(
		source, reason,
		"check that the function is called and not inlined, or record without the filter",
		error);
}

int trace_path_explain_silence(const struct trace_path *trace_path, size_t index,
			       struct cst_error **error)
{
	const struct plan *plan = &trace_path->plan;
	const struct plan_source *source = &plan->sources.items[index];
	const struct filter *filter = find_limiting_filter(plan->filters);

	if (!cpu_is_online(trace_path_root(trace_path), source->device->cpu))
		return say_why(source, "its CPU went offline", "bring the CPU back online", error);
	if (!etm_is_authorized(source->etm) && source->device->kind != DEVICE_ETE)
		return say_why(source, "the firmware does not allow trace (TRCAUTHSTATUS)",
			       "have the firmware or a board switch assert NIDEN or DBGEN", error);
	if (filter)
		return blame_filter(trace_path, source, filter, error);
	if (!plan->holds_idle &&
	    hardware_state_unit_of(&trace_path->hardware, source->device->cpu)->may_sleep)
		return say_why(source, "deep idle may have wiped its settings",
			       "record without --no-idle-hold", error);
	if (plan->filters->count > 0)
		return say_why(source, "the filters left out all that ran on it",
			       "record without them", error);
	return say_why(
		source,
		"none of the traced code ran on that CPU, or the trace did not reach the sink",
		"`cstrace doctor` tests each CPU", error);
}
