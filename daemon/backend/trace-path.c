/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/trace-path.h"

#include "daemon/backend/probe.h"
#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/cpu.h"
#include "daemon/hw/sink.h"
#include "daemon/plan/plan-steps.h"
#include "daemon/plan/unit-setup.h"

enum { PROBE_BUFFER_SIZE = 128 << 10 };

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
		/* Where the fixed IDs have run out, the unit has a TRBE or announces its own. */
		unit->registers[CST_TRCTRACEIDR] =
			MIN(FIXED_TRACE_ID(source->device->cpu), TRACE_ID_MOST);
	}
	return 0;
}

int trace_path_read_running(struct trace_path *trace_path, size_t index, uint32_t *config,
			    struct cst_error **error)
{
	const struct etm *etm = trace_path->plan.sources.items[index].etm;
	struct cst_unit running = { 0 };
	uint32_t trace_id;

	if (etm_read_running(etm, &running, error) < 0)
		return -1;
	trace_id = running.registers[CST_TRCTRACEIDR];
	if (trace_id == 0 || trace_id > TRACE_ID_MOST)
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: mgmt/trctraceid should be 0x1 to 0x6f, but the unit has 0x%x",
				 etm->device->name, trace_id);
	trace_path->sources[index].unit.registers[CST_TRCTRACEIDR] = trace_id;
	*config = running.registers[CST_TRCCONFIGR];
	return 0;
}

int trace_path_clear_sinks(const struct trace_path *trace_path, struct cst_error **error)
{
	array_for_each(sink, &trace_path->hardware.sinks)
		if (sink->is_selected && sink_select(sink->device, false, error) < 0)
			return -1;
	return 0;
}

int trace_path_save(const struct trace_path *trace_path, struct cst_error **error)
{
	if (trace_path->lock.directory < 0)
		return 0;
	return undo_log_save(&trace_path->found, &trace_path->lock, &trace_path->hardware.kernel,
			     error);
}

int trace_path_restore(struct trace_path *trace_path, struct cst_error **error)
{
	return undo_log_replay(&trace_path->found, &trace_path->lock, trace_path->topology,
			       &trace_path->hardware.kernel, error);
}

static int take_hardware(struct trace_path *trace_path, struct cst_error **error)
{
	const struct backend_methods *methods = trace_path_methods(trace_path);

	/* Such a user goes through perf, and can no more put settings back than perf does. */
	if (!trace_path->hardware.may_write)
		return 0;
	return methods->program(trace_path, error) < 0 ? -1 : methods->verify(trace_path, error);
}

static int give_back(struct trace_path *trace_path, struct cst_error **error)
{
	int status = 0;

	if (trace_path->found.count > 0)
		status = trace_path_methods(trace_path)->undo(trace_path, error);
	if (trace_path->idle_hold >= 0)
		close(take_fd(&trace_path->idle_hold));
	free(TAKE(trace_path->sources));
	array_free(&trace_path->found);
	plan_free(&trace_path->plan);
	return status;
}

static int hold_idle(struct trace_path *trace_path, struct cst_error **error)
{
	if (trace_path->plan.holds_idle)
		trace_path->idle_hold = cpu_hold_awake(trace_path_root(trace_path), error);
	return trace_path->plan.holds_idle && trace_path->idle_hold < 0 ? -1 : 0;
}

/* The first of the plan's CPUs on which this process may run, or else the first. */
static const struct plan_source *source_to_probe(const struct plan *plan)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		array_for_each(source, &plan->sources)
			if (CPU_ISSET(source->device->cpu, &allowed))
				return source;
	return plan->sources.items;
}

/* Takes one of the planned CPUs for a test trace and gives it back, which leaves no plan. */
static int probe(struct trace_path *trace_path, struct cst_error **error)
{
	static const filter_list no_filters;
	struct plan *plan = &trace_path->plan;
	const struct plan_source *source = source_to_probe(plan);
	const struct device *sink = plan->sinks.items[source->sink].device;
	struct probe_findings *findings =
		(struct probe_findings *)plan_findings(plan, &trace_path->hardware);
	struct request request = { .scope = SCOPE_PID,
				   .backend = plan->backend,
				   .sink = sink->kind == DEVICE_TPIU ? NULL : sink->name,
				   .buffer_size = PROBE_BUFFER_SIZE,
				   .no_timestamps = !plan->has_timestamps,
				   .no_idle_hold = true };

	CPU_SET(source->device->cpu, &request.cpus);
	findings->is_probed = true;
	plan_free(plan);
	if (plan_make(plan, &request, &no_filters, &trace_path->hardware, NULL) == 0 &&
	    describe_units(trace_path, NULL) == 0 && take_hardware(trace_path, NULL) == 0)
		probe_run(trace_path, findings);
	return give_back(trace_path, error);
}

static bool needs_probe(const struct trace_path *trace_path)
{
	const struct plan *plan = &trace_path->plan;

	return (plan->has_thread_ids || plan->has_timestamps) &&
	       !plan_findings(plan, &trace_path->hardware)->is_probed;
}

/* What a probe finds can make the other back end the better one, which is then probed too. */
static int make_proved_plan(struct trace_path *trace_path, const struct request *request,
			    struct cst_error **error)
{
	while (plan_make(&trace_path->plan, request, &trace_path->filters, &trace_path->hardware,
			 error) == 0) {
		if (!needs_probe(trace_path))
			return 0;
		if (probe(trace_path, error) < 0)
			break;
	}
	return -1;
}

static int decide(struct trace_path *trace_path, const struct request *request,
		  const struct trace_path_options *options, struct cst_error **error)
{
	int recovered;

	if (request_check(request, error) < 0)
		return -1;
	trace_path->topology = topology_read(options->root ?: "/", error);
	if (!trace_path->topology || lock_take(&trace_path->lock, trace_path_root(trace_path),
					       options->is_service, error) < 0)
		return -1;
	recovered = undo_log_recover(&trace_path->lock, trace_path->topology, error);
	if (recovered < 0 ||
	    filters_resolve(&trace_path->filters, request, options->program,
			    trace_path_root(trace_path), error) < 0 ||
	    hardware_state_read(&trace_path->hardware, trace_path->topology, error) < 0 ||
	    make_proved_plan(trace_path, request, error) < 0)
		return -1;
	trace_path->hidden_thread = options->hidden_thread;
	if (!recovered)
		return 0;
	return plan_note(&trace_path->plan,
			 strdup("restored the hardware after an earlier cstrace was killed"),
			 error);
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
	status = give_back(trace_path, error);
	lock_release(&trace_path->lock);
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

const struct backend_methods *trace_path_methods(const struct trace_path *trace_path)
{
	return trace_path->plan.backend == BACKEND_PERF ? &perf_backend : &sysfs_backend;
}

void trace_path_note_size(struct trace_path *trace_path, size_t index, uint64_t size)
{
	struct plan_sink *sink = &trace_path->plan.sinks.items[index];

	if (size && size < sink->size)
		sink->size = sink->most = size;
}

int trace_path_offer_size(const struct trace_path *trace_path, size_t index,
			  struct cst_error **error)
{
	const struct plan_sink *sink = &trace_path->plan.sinks.items[index];

	if (!trace_path->hardware.may_write ||
	    !hardware_state_sink_of(&trace_path->hardware, sink->device)->is_resizable)
		return 0;
	return sysfs_set_number(&sink->device->dir, "buffer_size", sink->size, error);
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
			 !trace_path_methods(trace_path)->kernel_places_filters;

	trace_path->filters_have_moved |= has_moved;
	return has_moved;
}
