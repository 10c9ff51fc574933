/* SPDX-License-Identifier: Apache-2.0 */
/* The perf back end: the cs_etm PMU traces chosen threads, and hands the trace over in memory. */
#include <sys/ioctl.h>

#include "daemon/backend/perf-collector.h"
#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/clock.h"

enum { CONFIG3_OFFSET = 128 }; /* in perf_event_attr, from Linux 6.3 */

static int open_event(struct perf_collector *collector, const struct plan_source *source, pid_t tid,
		      struct cst_error **error)
{
	const struct plan *plan = collector->base.plan;
	const uint64_t *config = plan->sinks.items[source->sink].perf_config;
	union perf_attributes attributes = { .words = { 0 } };

	attributes.known = perf_attributes(plan->perf_type, tid);
	attributes.known.size = sizeof(attributes);
	attributes.known.config = config[0];
	attributes.known.config1 = config[1];
	attributes.known.config2 = config[2];
	attributes.words[CONFIG3_OFFSET / sizeof(uint64_t)] = config[3];
	attributes.known.disabled = 1;
	attributes.known.enable_on_exec = collector->base.starts_at_exec;
	attributes.known.inherit &= !collector->base.is_narrow;
	attributes.known.exclude_user = !request_traces_user(plan->request);
	attributes.known.exclude_kernel = !plan->request->kernel;
	attributes.known.context_switch = attributes.known.task = tid != EVERY_THREAD;
	attributes.known.aux_watermark = perf_watermark(collector, source->sink);
	if (perf_set_add(&collector->events, &attributes, tid, source->device->cpu, error) < 0)
		return error_prefix(error, "%s", source->device->name);
	return 0;
}

static int attach(struct collector *base, pid_t tid, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	base->is_wide = tid == EVERY_THREAD;
	collector->events.filter = base->lifts_filters ? NULL : base->plan->perf_filter;
	array_for_each(source, &base->plan->sources)
		if (open_event(collector, source, tid, error) < 0)
			return -1;
	return collector->events.rings.items[0].aux ? 0 : perf_map_buffers(collector, error);
}

/*
 * Events that follow threads start and stop at each context switch, and the driver loses trace when
 * two CPUs do that to one sink at the same instant. Events that are always on do not, but their
 * trace needs thread IDs, and the kernel cannot place a filter on a file for them.
 */
static bool can_widen(const struct plan *plan)
{
	array_for_each(filter, plan->filters)
		if (filter->path)
			return false;
	return plan->has_thread_ids && !plan->may_lose_idle_units &&
	       (plan_shares_sinks(plan) || plan_wants_whole_switches(plan)) &&
	       perf_may_watch_cpu(plan->sources.items[0].device->cpu);
}

static int widen(struct collector *base, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	perf_set_free(&collector->events);
	array_for_each(source, &collector->chunks.sources)
		source->end = 0;
	base->is_narrow = false;
	return attach(base, EVERY_THREAD, error);
}

static int regain_cpu(struct collector *base, size_t index, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	return perf_set_revive(&collector->events, base->plan->sources.items[index].device->cpu,
			       error);
}

/* Events that follow threads keep the filter that they were opened with. */
static int set_wide_filter(struct perf_collector *collector, struct cst_error **error)
{
	const char *wanted =
		collector->base.lifts_filters ? NULL : collector->base.plan->perf_filter;

	if (wanted == collector->events.filter)
		return 0;
	collector->events.filter = wanted;
	array_for_each(event, &collector->events.events)
		if (ioctl(event->fd, PERF_EVENT_IOC_SET_FILTER, wanted ?: "") < 0)
			return error_from_errno(error, errno, "cannot change the filter");
	return 0;
}

/*
 * The driver leaves thread IDs out if the task that it finds on the CPU is in a PID namespace. So
 * each event is enabled from its own CPU, where that task is the recorder.
 */
static int enable_on_own_cpus(const struct perf_set *events, struct cst_error **error)
{
	cpu_set_t saved, one;
	int result = 0;

	if (sched_getaffinity(0, sizeof(saved), &saved) < 0)
		return perf_set_enable(events, true, error);
	array_for_each(event, &events->events) {
		CPU_ZERO(&one);
		CPU_SET(event->cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		if (ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			result = error_from_errno(error, errno, "cannot enable a perf event");
	}
	sched_setaffinity(0, sizeof(saved), &saved);
	return result;
}

static int start(struct collector *base, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	if (perf_empty_buffers(collector, error) < 0)
		return -1;
	collector->chunks.was_disabled = false;
	if (base->starts_at_exec && !base->lifts_filters) {
		base->starts_at_exec = false;
		return 0;
	}
	if (base->is_wide && set_wide_filter(collector, error) < 0)
		return -1;
	if (base->is_wide && !plan_fears_lockup(base->plan))
		return enable_on_own_cpus(&collector->events, error);
	return perf_set_enable(&collector->events, true, error);
}

static int stop(struct collector *base, UNUSED enum stop_kind kind, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	collector->chunks.stop_began = now_ns();
	if (perf_set_enable(&collector->events, false, error) < 0 ||
	    perf_read_records(collector, error) < 0)
		return -1;
	return aux_chunks_finish(&collector->chunks) ? 0 : error_no_memory(error);
}

static void release(struct collector *base)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	perf_set_free(&collector->events);
	aux_chunks_free(&collector->chunks);
	array_free(&collector->last);
}

static struct collector *open_collector(struct trace_path *trace_path, int epoll,
					struct cst_error **error)
{
	struct perf_collector *collector = collector_new(sizeof(*collector), trace_path, error);
	const struct plan *plan = trace_path_plan(trace_path);

	if (!collector)
		return NULL;
	collector->base.can_widen = can_widen(plan);
	collector->events.epoll = epoll;
	collector->chunks.collector = &collector->base;
	/* Otherwise the first wrap would switch the event off, and lose the end of the run. */
	for (size_t sink = 0; sink < plan->sinks.count; sink++)
		collector->chunks.overwrites |= !sink_is_watched(plan, sink);
	if (aux_chunks_init(&collector->chunks) &&
	    array_extend_to(&collector->last, plan->sinks.count))
		return &collector->base;
	collector_free(&collector->base);
	error_no_memory(error);
	return NULL;
}

const struct backend_methods perf_backend = {
	.kernel_places_filters = true,
	.program = trace_path_program_perf,
	.verify = trace_path_verify_perf,
	.undo = trace_path_restore,
	.open = open_collector,
	.attach = attach,
	.widen = widen,
	.regain_cpu = regain_cpu,
	.start = start,
	.stop = stop,
	.check = perf_check,
	.drain = perf_drain,
	.free = release,
};
