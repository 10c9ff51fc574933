/* SPDX-License-Identifier: Apache-2.0 */
/* Which CPUs are traced, and where each one's trace goes. */
#include "common/util/text.h"
#include "daemon/hw/cpu.h"
#include "daemon/plan/plan-steps.h"

#define REASON_SIZE 200

/* CPUs that are left out for one reason. */
struct omission {
	char reason[REASON_SIZE];
	cpu_set_t cpus;
	const struct device *holder; /* the source of whoever is in the way, or NULL */
	bool is_busy;
};

typedef ARRAY(struct omission) omission_list;

/* A TPIU stores nothing, so it is used only on request. */
static bool is_wanted(const struct plan *plan, const struct device *sink)
{
	return plan->request->sink ? device_is_called(sink, plan->request->sink)
				   : sink->kind != DEVICE_TPIU;
}

/* Linux 6.1 lists the TPIU among perf's sinks, though perf can do nothing with it. */
static bool can_drive(const struct plan *plan, const struct sink_state *sink)
{
	if (plan->backend == BACKEND_PERF)
		return sink->perf_id != 0 && sink->device->kind != DEVICE_TPIU;
	return sink->device->kind != DEVICE_TRBE;
}

/* Sources that are no CPU's, such as an STM, take their IDs from the machine's set. */
static size_t count_other_sources(const struct hardware_state *hardware)
{
	size_t count = 0;

	array_for_each(device, &hardware->topology->devices)
		count += (*device)->kind == DEVICE_STM;
	return count;
}

/* Whether the driver has a trace ID left for one more source, which writes to @sink. */
static bool has_trace_id_for(const struct plan *plan, int cpu, const struct device *sink,
			     const struct hardware_state *hardware)
{
	size_t taken = 0;

	if (!hardware->kernel.has_dynamic_trace_ids)
		return sink->kind == DEVICE_TRBE || FIXED_TRACE_ID(cpu) <= TRACE_ID_MOST;
	if (plan->backend == BACKEND_SYSFS || !hardware->kernel.has_trace_ids_per_sink)
		return plan->sources.count + count_other_sources(hardware) < TRACE_ID_MOST;
	array_for_each(source, &plan->sources)
		taken += plan->sinks.items[source->sink].device == sink;
	return taken < TRACE_ID_MOST;
}

static const char *find_shortage(const struct plan *plan, int cpu, const struct device *sink,
				 const struct hardware_state *hardware)
{
	if (has_trace_id_for(plan, cpu, sink, hardware))
		return plan_has_memory_for(plan, sink, hardware)
			       ? NULL
			       : "too little memory is free for more buffers; --cpu picks others";
	return hardware->kernel.has_dynamic_trace_ids
		       ? "the kernel has run out of trace IDs; --cpu picks others"
		       : "before Linux 6.3, only CPUs up to 47 have a trace ID";
}

/*
 * A sink that runs with no source enabled is perf's, or the driver has left it on. Only enabling a
 * source through sysfs can tell which, so that back end goes on and lets the driver refuse.
 */
static const struct sink_state *find_busy_sink(const struct plan *plan, const device_list *path,
					       const struct hardware_state *hardware)
{
	array_for_each(device, path) {
		const struct sink_state *sink = hardware_state_sink_of(hardware, *device);

		if (sink && (sink->user || (sink->is_running && plan->backend == BACKEND_PERF)))
			return sink;
	}
	return NULL;
}

static bool is_usable(const struct plan *plan, const struct sink_state *sink,
		      const device_list *path, const struct hardware_state *hardware,
		      struct omission *why_not)
{
	const struct sink_state *busy = find_busy_sink(plan, path, hardware);

	if (busy) {
		why_not->is_busy = true;
		why_not->holder = busy->user;
		snprintf(why_not->reason, REASON_SIZE, "%s is busy with %s%s", busy->device->name,
			 busy->user ? "trace from " : "another session's trace",
			 busy->user ? busy->user->name : "");
	} else if (!can_drive(plan, sink) && !why_not->is_busy) {
		snprintf(why_not->reason, REASON_SIZE,
			 "the %s back end cannot drive a sink of kind %s",
			 backend_name(plan->backend), device_kind_name(sink->device->kind));
	}
	return !busy && can_drive(plan, sink);
}

static bool is_better(const struct sink_state *sink, const struct sink_state *best)
{
	if (!best)
		return true;
	if (sink->device->kind != best->device->kind)
		return sink->device->kind > best->device->kind;
	return !sink->is_resizable && sink->size > best->size;
}

static const struct sink_state *choose_sink(const struct plan *plan, const struct device *unit,
					    const struct hardware_state *hardware,
					    struct omission *why_not)
{
	const struct sink_state *best = NULL;

	snprintf(why_not->reason, REASON_SIZE, "no path leads to %s",
		 plan->request->sink ?: "a sink that stores trace");
	array_for_each(sink, &hardware->sinks) {
		device_list path = { 0 };

		if (is_wanted(plan, sink->device) && is_better(sink, best) &&
		    device_find_path(unit, sink->device, &path) && path.count > 0 &&
		    is_usable(plan, sink, &path, hardware, why_not))
			best = sink;
		array_free(&path);
	}
	return best;
}

static bool add_source(struct plan *plan, const struct etm *etm, const struct sink_state *sink)
{
	size_t index = 0;

	while (index < plan->sinks.count && plan->sinks.items[index].device != sink->device)
		index++;
	if (!array_extend_to(&plan->sinks, index + 1))
		return false;
	plan->sinks.items[index] = (struct plan_sink){ .device = sink->device, .size = sink->size };
	CPU_SET(etm->device->cpu, &plan->cpus);
	return array_append(&plan->sources, (struct plan_source){ etm->device, etm, index });
}

static bool omit(omission_list *omissions, int cpu, struct omission *omission)
{
	array_for_each(known, omissions)
		if (strcmp(known->reason, omission->reason) == 0) {
			CPU_SET(cpu, &known->cpus);
			return true;
		}
	CPU_SET(cpu, &omission->cpus);
	return array_append(omissions, *omission);
}

/* False when memory runs out. */
static bool route_cpu(struct plan *plan, int cpu, const struct hardware_state *hardware,
		      omission_list *omissions)
{
	const struct unit_state *unit = hardware_state_unit_of(hardware, cpu);
	const struct sink_state *sink = NULL;
	struct omission omission = { 0 };
	const char *shortage;

	if (!unit) {
		strcpy(omission.reason, CPU_ISSET(cpu, &hardware->online)
						? "the kernel has found no trace unit for it"
						: "it is offline or absent");
	} else if (unit->problem) {
		snprintf(omission.reason, REASON_SIZE, "%s", unit->problem);
		omission.is_busy = unit->is_taken;
		omission.holder = unit->is_taken ? unit->etm.device : NULL;
	} else {
		sink = choose_sink(plan, unit->etm.device, hardware, &omission);
	}
	shortage = sink ? find_shortage(plan, cpu, sink->device, hardware) : NULL;
	if (shortage)
		snprintf(omission.reason, REASON_SIZE, "%s", shortage);
	return sink && !shortage ? add_source(plan, &unit->etm, sink)
				 : omit(omissions, cpu, &omission);
}

static char *describe(const struct omission *omission, const char *verdict)
{
	cleanup_free char *cpus = cpu_list_format(&omission->cpus);

	return cpus ? text_format("CPU %s %s: %s", cpus, verdict, omission->reason) : NULL;
}

static int refuse(const omission_list *omissions, struct cst_error **error)
{
	const struct omission *worst = omissions->items;
	cleanup_free char *text = NULL;

	if (omissions->count == 0)
		return error_set(error, CST_ERROR_NOT_FOUND, "the kernel lists no CPU as online");
	array_for_each(omission, omissions)
		if (omission->is_busy)
			worst = omission;
	text = describe(worst, "cannot be traced");
	if (!text)
		return error_no_memory(error);
	error_set(error, worst->is_busy ? CST_ERROR_BUSY : CST_ERROR_UNSUPPORTED, "%s", text);
	if (worst->holder)
		return error_hint(error,
				  "if that session is over: echo 0 > /" CORESIGHT_DEVICES
				  "/%s/enable_source",
				  worst->holder->name);
	return error_hint(error, worst->is_busy ? "end the perf or debugger session that holds it"
						: "see `cstrace topology` and `cstrace doctor`");
}

static int check_sink_name(const struct plan *plan, const struct hardware_state *hardware,
			   struct cst_error **error)
{
	char names[REASON_SIZE] = "";

	array_for_each(sink, &hardware->sinks) {
		size_t used = strlen(names);

		if (is_wanted(plan, sink->device))
			return 0;
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
			 sink->device->name);
	}
	if (!plan->request->sink)
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "there is no sink '%s'", plan->request->sink);
	return error_hint(error, "this machine has %s", *names ? names : "none");
}

static bool is_asked_for(const struct plan *plan, int cpu, const struct hardware_state *hardware)
{
	if (CPU_COUNT(&plan->request->cpus) > 0)
		return CPU_ISSET(cpu, &plan->request->cpus);
	return CPU_ISSET(cpu, &hardware->online) || hardware_state_unit_of(hardware, cpu);
}

/* Each unit has its own start/stop state, so a thread that moved would lose trace unnoticed. */
static int settle_start_stop(struct plan *plan, struct cst_error **error)
{
	const char *problem = "a start or stop filter acts only on the CPU that reaches it";
	int cpu = plan->sources.items->device->cpu;

	if (plan->sources.count == 1 || !(filters_have(plan->filters, FILTER_START) ||
					  filters_have(plan->filters, FILTER_STOP)))
		return 0;
	if (plan->request->scope != SCOPE_COMMAND || CPU_COUNT(&plan->request->cpus) > 0)
		return plan_note(plan, text_format("%s: pin the thread to one", problem), error);
	plan->sources.count = plan->sinks.count = 1;
	CPU_ZERO(&plan->cpus);
	CPU_SET(cpu, &plan->cpus);
	return plan_note(plan,
			 text_format("%s, so the command is confined to CPU %d; --cpu picks others",
				     problem, cpu),
			 error);
}

int plan_route(struct plan *plan, const struct hardware_state *hardware, struct cst_error **error)
{
	omission_list omissions = { 0 };
	int status = check_sink_name(plan, hardware, error);

	for (int cpu = 0; cpu < CPU_SETSIZE && status == 0; cpu++)
		if (is_asked_for(plan, cpu, hardware) &&
		    !route_cpu(plan, cpu, hardware, &omissions))
			status = error_no_memory(error);
	if (status == 0 && plan->sources.count == 0)
		status = refuse(&omissions, error);
	for (size_t i = 0; i < omissions.count && status == 0; i++)
		status = plan_note(plan, describe(&omissions.items[i], "is not traced"), error);
	array_free(&omissions);
	return status < 0 ? -1 : settle_start_stop(plan, error);
}
