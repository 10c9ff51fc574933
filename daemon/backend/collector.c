/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/collector.h"

#include <sys/epoll.h>

#include "daemon/hw/clock.h"
#include "daemon/hw/hotplug.h"

/* A core that is slow at looking is as slow at making trace, and must be left some time. */
#define REST_PER_WORK 2

struct collector *collector_open(struct trace_path *trace_path, int epoll, struct cst_error **error)
{
	CLEANUP(collector_free)
	struct collector *collector =
		trace_path_methods(trace_path)->open(trace_path, epoll, error);
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	if (!collector || !(collector->hotplug = hotplug_open(error)))
		return NULL;
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, hotplug_fd(collector->hotplug), &interest) == 0)
		return TAKE(collector);
	error_from_errno(error, errno, "cannot set up the event loop");
	return NULL;
}

void *collector_new(size_t size, struct trace_path *trace_path, struct cst_error **error)
{
	const struct plan *plan = trace_path_plan(trace_path);
	cleanup_free struct collector *collector = calloc(1, size);
	cleanup_free struct cst_unit *units = calloc(plan->sources.count, sizeof(*units));
	cleanup_free struct sink_gauge *gauges = calloc(plan->sinks.count, sizeof(*gauges));

	if (!collector || !units || !gauges) {
		error_no_memory(error);
		return NULL;
	}
	collector->methods = trace_path_methods(trace_path);
	collector->trace_path = trace_path;
	collector->plan = plan;
	collector->units = TAKE(units);
	collector->gauges = TAKE(gauges);
	collector->drains_are_paused = request_pauses(plan->request);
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
	hotplug_free(collector->hotplug);
	array_free(&collector->switches);
	free(collector->units);
	free(collector->gauges);
	free(collector);
}

static int regain_cpus(struct collector *collector, struct cst_error **error)
{
	const struct plan *plan = collector->plan;
	cpu_set_t cpus;

	if (!hotplug_read(collector->hotplug, &cpus))
		return 0;
	CPU_OR(&collector->returned_cpus, &collector->returned_cpus, &cpus);
	for (size_t i = 0; i < plan->sources.count; i++) {
		int was_lost = CPU_ISSET(plan->sources.items[i].device->cpu, &cpus)
				       ? collector->methods->regain_cpu(collector, i, error)
				       : 0;

		if (was_lost < 0)
			return -1;
		collector->has_lost_cpu |= was_lost > 0;
		collector->has_ever_lost_cpu |= was_lost > 0;
	}
	return 0;
}

int collector_start(struct collector *collector, struct cst_error **error)
{
	if (collector->is_running)
		return 0;
	collector->started = now_ns();
	collector->next_look = 0;
	for (size_t sink = 0; sink < collector->plan->sinks.count; sink++)
		collector->gauges[sink] = (struct sink_gauge){ .time_ns = collector->started };
	if (regain_cpus(collector, error) < 0 || collector->methods->start(collector, error) < 0)
		return -1;
	collector->has_lost_cpu = false;
	collector->is_running = true;
	return 0;
}

int collector_stop(struct collector *collector, enum stop_kind kind, struct cst_error **error)
{
	int result;

	if (!collector->is_running)
		return 0;
	collector->is_running = false;
	result = regain_cpus(collector, error);
	result |= collector->methods->stop(collector, kind, error);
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

	*fill = (struct fill){ .due = NEVER, .last_chance = NEVER };
	if (regain_cpus(collector, error) < 0 ||
	    (collector->is_running && collector->methods->check(collector, fill, error) < 0))
		return -1;
	fill->is_due |= collector->is_running && collector->has_lost_cpu;
	fill->returned_cpus = collector->returned_cpus;
	CPU_ZERO(&collector->returned_cpus);
	fill->due = MAX(fill->due, now_ns() + REST_PER_WORK * (own_cpu_time() - before));
	collector->last_chance = fill->last_chance;
	collector->next_look = fill->is_due ? 0 : fill->due;
	return 0;
}

enum cst_framing sink_framing(const struct plan *plan, size_t sink)
{
	enum device_kind kind = plan->sinks.items[sink].device->kind;

	if (kind == DEVICE_TRBE)
		return CST_FRAMING_NONE;
	return kind == DEVICE_TPIU ? CST_FRAMING_TPIU : CST_FRAMING_MEMORY;
}
