/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/collector.h"

#include "daemon/hw/clock.h"

/* Shorter sleeps would leave the traced program no CPU. */
#define SHORTEST_POLL (200 * MICROSECOND)
#define REST_PER_WORK 2

void *collector_new(size_t size, const struct collector_methods *methods,
		    struct trace_path *trace_path, struct cst_error **error)
{
	const struct plan *plan = trace_path_plan(trace_path);
	cleanup_free struct collector *collector = calloc(1, size);

	if (!collector ||
	    !(collector->units = calloc(plan->sources.count, sizeof(struct cst_unit)))) {
		error_no_memory(error);
		return NULL;
	}
	collector->methods = methods;
	collector->trace_path = trace_path;
	collector->plan = plan;
	collector_read_units(collector);
	return TAKE(collector);
}

void collector_read_units(struct collector *collector)
{
	for (size_t i = 0; i < collector->plan->sources.count; i++)
		collector->units[i] = *trace_path_unit(collector->trace_path, i);
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	collector->methods->free(collector);
	free(collector->units);
	free(collector);
}

int collector_start(struct collector *collector, struct cst_error **error)
{
	if (collector->is_running)
		return 0;
	collector->started = now_ns();
	if (collector->methods->start(collector, error) < 0)
		return -1;
	collector->is_running = true;
	return 0;
}

int collector_stop(struct collector *collector, enum stop_kind kind, struct cst_error **error)
{
	int result;

	if (!collector->is_running)
		return 0;
	collector->is_running = false;
	result = collector->methods->stop(collector, kind, error);
	collector->stopped = now_ns();
	return result;
}

static uint64_t own_cpu_time(void)
{
	return clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

int collector_check(struct collector *collector, struct fill *fill, struct cst_error **error)
{
	uint64_t before = own_cpu_time();

	*fill = (struct fill){ .due = NEVER };
	if (collector->is_running && collector->methods->check(collector, fill, error) < 0)
		return -1;
	/* A core that is slow at looking is as slow at making trace, and must be left some time. */
	fill->due = MAX(fill->due, now_ns() + REST_PER_WORK * (own_cpu_time() - before));
	return 0;
}

size_t sink_source_count(const struct plan *plan, size_t sink)
{
	size_t count = 0;

	array_for_each(source, &plan->sources)
		count += source->sink == sink;
	return count;
}

bool sink_is_watched(const struct plan *plan, size_t sink)
{
	return !plan->request->ring && plan->sinks.items[sink].device->kind >= DEVICE_ETR;
}

enum cst_framing sink_framing(const struct plan *plan, size_t sink)
{
	enum device_kind kind = plan->sinks.items[sink].device->kind;

	if (kind == DEVICE_TRBE)
		return CST_FRAMING_NONE;
	return kind == DEVICE_TPIU ? CST_FRAMING_TPIU : CST_FRAMING_MEMORY;
}

uint64_t sink_worst_use(const struct plan *plan, size_t sink, uint64_t time_ns)
{
	return (now_ns() - time_ns) / MICROSECOND * CORE_TRACE_RATE * sink_source_count(plan, sink);
}

/*
 * The next look comes before the sink can pass half full, and one that finds three eighths drains
 * it. The upper half is the margin for a late watcher and for bringing the command to a stop.
 */
void fill_add(struct fill *fill, const struct plan *plan, size_t sink, uint64_t used, uint64_t size)
{
	uint64_t rate = CORE_TRACE_RATE * (sink_source_count(plan, sink) ?: 1);
	uint64_t wait = (size / 2 - MIN(used, size / 2)) / rate * MICROSECOND;

	fill->is_due |= used >= size / 8 * 3;
	fill->due = MIN(fill->due, now_ns() + MAX(wait, SHORTEST_POLL));
}
