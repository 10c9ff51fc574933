/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/clock-sync.h"

#include <pthread.h>
#include <semaphore.h>

#include "daemon/backend/trace-scan.h"
#include "daemon/hw/clock.h"

enum { CLOCK_SHIFT = 40, FEWEST_POINTS = 3, SYNC_THREAD_STACK_SIZE = 256 << 10 };
#define SYNC_THREAD_PATIENCE (200 * MILLISECOND)

struct sync_thread {
	pthread_t thread;
	sem_t go;
	_Atomic pid_t tid;
	_Atomic int cpu;
	_Atomic uint64_t time_ns;
	uint64_t ticks;
};

struct sync_threads {
	struct sync_thread items[SYNC_THREADS];
	size_t count;
	bool are_seen_in_user_mode; /* or else only in the kernel, a little later */
};

struct clock_trace {
	struct sync_threads sync_threads;
	struct spool spool;
	uint64_t stopped;
};

/* Events that follow one thread need no IDs to say whose trace they give. */
static bool can_be_read(const struct collector *collector)
{
	const struct plan *plan = collector->plan;

	return plan->has_timestamps && (plan->has_thread_ids || !collector->is_wide) &&
	       plan->sinks.items[0].device->kind != DEVICE_TPIU;
}

/* The last thing that it does while traced is the system call that puts it to sleep again. */
static void *stamp_time(void *argument)
{
	struct sync_thread *sync_thread = argument;

	sync_thread->tid = gettid();
	sem_wait(&sync_thread->go);
	sync_thread->cpu = sched_getcpu();
	sync_thread->time_ns = now_ns();
	sem_wait(&sync_thread->go);
	return NULL;
}

static void doze(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 30 * MICROSECOND }, NULL);
}

static void sync_threads_start(struct sync_threads *sync_threads, const cpu_set_t *cpus)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SYNC_THREAD_STACK_SIZE);
	for (; sync_threads->count < SYNC_THREADS; sync_threads->count++) {
		struct sync_thread *sync_thread = &sync_threads->items[sync_threads->count];

		sem_init(&sync_thread->go, 0, 0);
		if (pthread_create(&sync_thread->thread, &attributes, stamp_time, sync_thread) != 0)
			break;
		pthread_setaffinity_np(sync_thread->thread, sizeof(*cpus), cpus);
		/* Not waiting for a turn keeps the trace short. Only root may. */
		if (sched_getscheduler(0) == SCHED_OTHER)
			pthread_setschedparam(sync_thread->thread, SCHED_FIFO,
					      &(struct sched_param){ .sched_priority = 1 });
		while (!sync_thread->tid)
			doze();
	}
	pthread_attr_destroy(&attributes);
}

static void sync_threads_end(struct sync_threads *sync_threads)
{
	for (size_t i = 0; i < sync_threads->count; i++) {
		sem_post(&sync_threads->items[i].go);
		sem_post(&sync_threads->items[i].go);
		pthread_join(sync_threads->items[i].thread, NULL);
		sem_destroy(&sync_threads->items[i].go);
	}
}

static int trace_sync_threads(struct collector *collector, struct sync_threads *sync_threads,
			      struct spool *spool, struct cst_error **error)
{
	uint64_t deadline;

	for (size_t i = 0; !collector->is_wide && i < sync_threads->count; i++)
		if (collector->methods->attach(collector, sync_threads->items[i].tid, error) < 0)
			return -1;
	if (spool_open_in_memory(spool, collector->plan->sinks.count, error) < 0 ||
	    collector_start(collector, error) < 0)
		return -1;
	deadline = now_ns() + SYNC_THREAD_PATIENCE;
	for (size_t i = 0; i < sync_threads->count; i++) {
		sem_post(&sync_threads->items[i].go);
		do
			doze();
		while (!sync_threads->items[i].time_ns && now_ns() < deadline);
	}
	if (collector_stop(collector, STOP_SINKS, error) < 0)
		return -1;
	return collector->methods->drain(collector, spool, NEVER, error);
}

static bool note_timestamp(void *context, const struct sighting *sighting)
{
	struct sync_threads *sync_threads = context;

	if (sighting->element->kind != ELEMENT_TIMESTAMP ||
	    sighting->is_user != sync_threads->are_seen_in_user_mode)
		return true;
	for (size_t i = 0; i < sync_threads->count; i++)
		if (sync_threads->items[i].tid == sighting->tid)
			sync_threads->items[i].ticks =
				MAX(sync_threads->items[i].ticks, sighting->element->value);
	return true;
}

/* The other CPUs may be busy, and their trace long. */
static bool has_stamped_on(const struct sync_threads *sync_threads, int cpu)
{
	for (size_t i = 0; i < sync_threads->count; i++)
		if (sync_threads->items[i].cpu == cpu)
			return true;
	return false;
}

void clock_trace_free(struct clock_trace *trace)
{
	if (trace)
		spool_free(&trace->spool);
	free(trace);
}

struct clock_trace *clock_trace_take(struct collector *collector)
{
	CLEANUP(clock_trace_free) struct clock_trace *trace = calloc(1, sizeof(*trace));
	int result;

	if (!trace || !can_be_read(collector))
		return NULL;
	trace->sync_threads.are_seen_in_user_mode = request_traces_user(collector->plan->request);
	sync_threads_start(&trace->sync_threads, &collector->plan->cpus);
	collector->lifts_filters = true;
	result = trace_sync_threads(collector, &trace->sync_threads, &trace->spool, NULL);
	collector->lifts_filters = false;
	trace->stopped = collector->stopped;
	sync_threads_end(&trace->sync_threads);
	return result < 0 ? NULL : TAKE(trace);
}

struct clock_reading clock_trace_read(struct clock_trace *trace, const struct collector *collector)
{
	struct clock_reading reading = { .count = 0 };

	if (!trace)
		return reading;
	for (size_t i = 0; i < collector->plan->sources.count; i++)
		if (has_stamped_on(&trace->sync_threads,
				   collector->plan->sources.items[i].device->cpu))
			trace_scan(collector, &trace->spool, i, note_timestamp,
				   &trace->sync_threads, NULL);
	for (size_t i = 0; i < trace->sync_threads.count; i++) {
		const struct sync_thread *sync_thread = &trace->sync_threads.items[i];
		struct clock_point point = { sync_thread->time_ns, sync_thread->ticks };

		if (point.time_ns && point.time_ns < trace->stopped && point.ticks)
			reading.points[reading.count++] = point;
	}
	return reading;
}

struct clock_reading clock_read(struct collector *collector)
{
	CLEANUP(clock_trace_free) struct clock_trace *trace = clock_trace_take(collector);

	return clock_trace_read(trace, collector);
}

bool clock_reading_is_usable(const struct clock_reading *reading)
{
	return reading->count >= FEWEST_POINTS;
}

static struct trace_clock line_through(struct clock_point first, struct clock_point second)
{
	struct trace_clock clock = { .shift = CLOCK_SHIFT };

	if (second.ticks <= first.ticks || second.time_ns <= first.time_ns)
		return clock;
	clock.is_known = true;
	clock.multiplier = shift_and_divide(second.time_ns - first.time_ns, CLOCK_SHIFT,
					    second.ticks - first.ticks);
	clock.zero = first.time_ns - trace_clock_to_ns(&clock, first.ticks);
	return clock;
}

static int64_t miss(const struct trace_clock *clock, struct clock_point point)
{
	return trace_clock_to_ns(clock, point.ticks) - point.time_ns;
}

/* An interrupt spoils a point now and then, so the one with the middle error stands for all. */
static struct clock_point median(const struct trace_clock *clock,
				 const struct clock_reading *reading)
{
	for (size_t i = 0;; i++) {
		int64_t own = miss(clock, reading->points[i]);
		size_t below = 0;

		for (size_t j = 0; j < reading->count; j++) {
			int64_t other = miss(clock, reading->points[j]);

			below += other < own || (other == own && j < i);
		}
		if (below == reading->count / 2)
			return reading->points[i];
	}
}

static bool lies_on(const struct trace_clock *clock, const struct clock_reading *reading)
{
	uint64_t span = reading->points[reading->count - 1].time_ns - reading->points[0].time_ns;
	size_t near = 0;

	for (size_t i = 0; i < reading->count; i++)
		near += (uint64_t)llabs(miss(clock, reading->points[i])) <= span / 16;
	return near >= FEWEST_POINTS;
}

struct trace_clock clock_sync_roughly(const struct clock_reading *first,
				      const struct clock_reading *second)
{
	struct trace_clock clock;

	if (!clock_reading_is_usable(first) || !clock_reading_is_usable(second))
		return (struct trace_clock){ 0 };
	clock = line_through(first->points[0], second->points[0]);
	for (int round = 0; round < 2 && clock.is_known; round++)
		clock = line_through(median(&clock, first), median(&clock, second));
	return clock;
}

struct trace_clock clock_sync(const struct clock_reading *first, const struct clock_reading *second)
{
	struct trace_clock clock = clock_sync_roughly(first, second);

	if (!clock.is_known || !lies_on(&clock, first) || !lies_on(&clock, second))
		return (struct trace_clock){ 0 };
	return clock;
}
