/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/probe.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "daemon/backend/trace-scan.h"
#include "daemon/hw/clock.h"

/* Several ticks of the slowest timestamp generator. */
#define PROBE_LENGTH (100 * MICROSECOND)

enum { PROBE_STACK_SIZE = 512 << 10, FEWEST_CALLS = 4 };

struct probe {
	struct trace_path *trace_path;
	pid_t tid;
	bool has_instructions, has_own_id, has_ticked;
	uint64_t first_ticks, stop_time;
};

/* A unit stamps the time at each system call. */
static void make_system_calls(void)
{
	uint64_t end = now_ns() + PROBE_LENGTH;

	for (int calls = 0; calls < FEWEST_CALLS || now_ns() < end; calls++)
		getppid();
}

static bool note_sighting(void *context, const struct sighting *sighting)
{
	const struct element *element = sighting->element;
	struct probe *probe = context;

	probe->has_instructions |= element_shows_instructions(element);
	probe->has_own_id |= sighting->tid == probe->tid;
	if (element->kind == ELEMENT_TIMESTAMP) {
		probe->first_ticks = probe->first_ticks ?: element->value;
		probe->has_ticked |= element->value > probe->first_ticks;
	}
	return !(probe->has_instructions && probe->has_own_id && probe->has_ticked);
}

static int trace_self(struct probe *probe, struct collector *collector, struct spool *spool)
{
	uint64_t stop_began;

	if (spool_add_file(spool, memfd_create("probe", MFD_CLOEXEC), NULL) < 0 ||
	    (!collector->is_wide && collector->methods->attach(collector, probe->tid, NULL) < 0) ||
	    collector_start(collector, NULL) < 0)
		return -1;
	make_system_calls();
	stop_began = now_ns();
	if (collector_stop(collector, STOP_UNITS, NULL) < 0)
		return -1;
	probe->stop_time = collector->stopped - stop_began;
	return collector->methods->drain(collector, spool, NEVER, NULL);
}

static void *trace_and_scan(void *argument)
{
	__attribute__((cleanup(spool_free))) struct spool spool = { .limit = UINT64_MAX };
	struct probe *probe = argument;
	cleanup_close int epoll = epoll_create1(EPOLL_CLOEXEC);
	CLEANUP(collector_free)
	struct collector *collector = collector_open(probe->trace_path, epoll, NULL);

	probe->tid = gettid();
	if (!collector || trace_self(probe, collector, &spool) < 0)
		return NULL;
	/* The ID must come from a packet, and not from the perf record of the fragment. */
	array_for_each(fragment, &spool.fragments)
		fragment->tid = TID_UNKNOWN;
	trace_scan(collector, &spool, 0, note_sighting, probe, NULL);
	return NULL;
}

static void *run_on_its_cpu(void *argument)
{
	const struct plan *plan = trace_path_plan(((struct probe *)argument)->trace_path);

	return sched_setaffinity(0, sizeof(plan->cpus), &plan->cpus) < 0 ? NULL
									 : trace_and_scan(argument);
}

/*
 * The perf driver shares an ETR's buffer among the events of one thread, and frees it late. So the
 * probe has a thread of its own, or the recording could be left with the probe's small buffer.
 */
void probe_run(struct trace_path *trace_path, struct probe_findings *findings)
{
	const struct plan *plan = trace_path_plan(trace_path);
	struct probe probe = { .trace_path = trace_path };
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PROBE_STACK_SIZE);
	if (pthread_create(&thread, &attributes, run_on_its_cpu, &probe) == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	findings->stop_time = probe.stop_time;
	findings->lacks_thread_ids =
		probe.has_instructions && plan->has_thread_ids && !probe.has_own_id;
	findings->has_frozen_clock =
		probe.has_instructions && plan->has_timestamps && !probe.has_ticked;
}
