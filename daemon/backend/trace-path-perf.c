/* SPDX-License-Identifier: Apache-2.0 */
/* Taking the hardware for perf. The driver programs the units, and overwrites their settings. */
#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/sink.h"

/* Up to Linux 6.2, anyone's `reset` changes a unit's trace ID, and perf does not report it. */
static bool must_read_trace_id(const struct trace_path *trace_path, size_t index)
{
	const struct plan *plan = &trace_path->plan;

	return !trace_path->hardware.kernel.has_dynamic_trace_ids &&
	       plan->sinks.items[plan->sources.items[index].sink].device->kind != DEVICE_TRBE;
}

int trace_path_program_perf(struct trace_path *trace_path, struct cst_error **error)
{
	const struct plan *plan = &trace_path->plan;

	if (undo_log_take(&trace_path->found, plan, &trace_path->hardware,
			  !trace_path->hardware.kernel.has_dynamic_trace_ids, error) < 0)
		return -1;
	for (size_t i = 0; i < plan->sources.count; i++)
		if (must_read_trace_id(trace_path, i))
			trace_path->found.items[i].our_mode =
				sysfs_number_or(&plan->sources.items[i].device->dir, "mode", 0);
	return trace_path_save(trace_path, error);
}

/* The register shows the ID only while the unit is enabled through sysfs. */
static int read_trace_id(struct trace_path *trace_path, size_t index, struct cst_error **error)
{
	const struct plan_source *source = &trace_path->plan.sources.items[index];
	const struct device *sink = trace_path->plan.sinks.items[source->sink].device;
	uint32_t config;
	int status;

	if (trace_path_clear_sinks(trace_path, error) < 0 || sink_select(sink, true, error) < 0 ||
	    source_enable(source->device, error) < 0)
		return -1;
	status = trace_path_read_running(trace_path, index, &config, error);
	status |= source_disable(source->device, error);
	sink_discard(sink);
	return status | sink_select(sink, false, error);
}

int trace_path_verify_perf(struct trace_path *trace_path, struct cst_error **error)
{
	for (size_t i = 0; i < trace_path->plan.sources.count; i++)
		if (must_read_trace_id(trace_path, i) && read_trace_id(trace_path, i, error) < 0)
			return -1;
	return 0;
}
