/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/capture/clock-tie.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "daemon/capture/trace-scan.h"
#include "daemon/hw/moment.h"

enum { CLOCK_SHIFT = 40, FEWEST_POINTS = 3, BEACON_STACK_SIZE = 256 << 10 };
#define BEACON_PATIENCE (200 * MILLISECOND)

struct beacon {
	pthread_t thread;
	sem_t go;
	_Atomic pid_t tid;
	_Atomic uint64_t moment;
	uint64_t ticks;
};

struct beacons {
	struct beacon items[CLOCK_BEACONS];
	size_t count;
	bool are_seen_in_user_mode; /* or else only in the kernel, a little later */
};

/* The plan must let the recorder's own threads into the trace, with their IDs and the time. */
static bool can_be_read(const struct plan *plan)
{
	return plan->has_timestamps && plan->has_thread_ids && plan->filters->count == 0 &&
	       plan->sinks.items[0].device->kind != DEVICE_TPIU;
}

/* The last thing that it does while traced is the system call that puts it to sleep again. */
static void *shine(void *argument)
{
	struct beacon *beacon = argument;

	beacon->tid = gettid();
	sem_wait(&beacon->go);
	beacon->moment = moment_now();
	sem_wait(&beacon->go);
	return NULL;
}

static void doze(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 30 * MICROSECOND }, NULL);
}

static void beacons_start(struct beacons *beacons, const cpu_set_t *cpus)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, BEACON_STACK_SIZE);
	pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
	for (; beacons->count < CLOCK_BEACONS; beacons->count++) {
		struct beacon *beacon = &beacons->items[beacons->count];

		sem_init(&beacon->go, 0, 0);
		if (pthread_create(&beacon->thread, &attributes, shine, beacon) != 0)
			break;
		/* Not waiting for a turn keeps the trace short. Only root may. */
		pthread_setschedparam(beacon->thread, SCHED_FIFO, &(struct sched_param){ 1 });
		while (!beacon->tid)
			doze();
	}
	pthread_attr_destroy(&attributes);
}

static void beacons_end(struct beacons *beacons)
{
	for (size_t i = 0; i < beacons->count; i++) {
		sem_post(&beacons->items[i].go);
		sem_post(&beacons->items[i].go);
		pthread_join(beacons->items[i].thread, NULL);
		sem_destroy(&beacons->items[i].go);
	}
}

static int trace_beacons(struct collector *collector, struct beacons *beacons, struct spool *spool,
			 struct cst_error **error)
{
	uint64_t deadline;

	for (size_t i = 0; !collector->is_wide && i < beacons->count; i++)
		if (collector->methods->attach(collector, beacons->items[i].tid, error) < 0)
			return -1;
	while (spool->files.count < collector->plan->sinks.count) {
		int fd = memfd_create("trace", MFD_CLOEXEC);

		if (fd < 0)
			return error_from_errno(error, errno, "cannot make a file in memory");
		if (spool_add_file(spool, fd, error) < 0)
			return -1;
	}
	if (collector_start(collector, error) < 0)
		return -1;
	deadline = moment_now() + BEACON_PATIENCE;
	for (size_t i = 0; i < beacons->count; i++) {
		sem_post(&beacons->items[i].go);
		do
			doze();
		while (!beacons->items[i].moment && moment_now() < deadline);
	}
	if (collector_stop(collector, STOP_SINKS, error) < 0)
		return -1;
	return collector->methods->drain(collector, spool, NEVER, error);
}

static bool note_timestamp(void *context, const struct sighting *sighting)
{
	struct beacons *beacons = context;

	if (sighting->element->kind != ELEMENT_TIMESTAMP ||
	    sighting->is_user != beacons->are_seen_in_user_mode)
		return true;
	for (size_t i = 0; i < beacons->count; i++)
		if (beacons->items[i].tid == sighting->tid)
			beacons->items[i].ticks =
				MAX(beacons->items[i].ticks, sighting->element->value);
	return true;
}

struct clock_reading clock_read(struct collector *collector)
{
	__attribute__((cleanup(spool_free))) struct spool spool = { .limit = UINT64_MAX };
	__attribute__((cleanup(beacons_end))) struct beacons beacons = {
		.are_seen_in_user_mode = request_traces_user(collector->plan->request),
	};
	struct clock_reading reading = { .count = 0 };

	if (!can_be_read(collector->plan))
		return reading;
	beacons_start(&beacons, &collector->plan->cpus);
	if (trace_beacons(collector, &beacons, &spool, NULL) < 0)
		return reading;
	for (size_t i = 0; i < collector->plan->sources.count; i++)
		trace_scan(collector, &spool, i, note_timestamp, &beacons, NULL);
	for (size_t i = 0; i < beacons.count; i++) {
		struct clock_point point = { beacons.items[i].moment, beacons.items[i].ticks };

		if (point.moment && point.moment < collector->stopped && point.ticks)
			reading.points[reading.count++] = point;
	}
	return reading;
}

static struct trace_clock line_through(struct clock_point first, struct clock_point second)
{
	struct trace_clock clock = { .shift = CLOCK_SHIFT };

	if (second.ticks <= first.ticks || second.moment <= first.moment)
		return clock;
	clock.is_known = true;
	clock.multiplier = ((unsigned __int128)(second.moment - first.moment) << CLOCK_SHIFT) /
			   (second.ticks - first.ticks);
	clock.zero = first.moment - trace_clock_moment(&clock, first.ticks);
	return clock;
}

static int64_t miss(const struct trace_clock *clock, struct clock_point point)
{
	return trace_clock_moment(clock, point.ticks) - point.moment;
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
	uint64_t span = reading->points[reading->count - 1].moment - reading->points[0].moment;
	size_t near = 0;

	for (size_t i = 0; i < reading->count; i++)
		near += (uint64_t)llabs(miss(clock, reading->points[i])) <= span / 16;
	return near >= FEWEST_POINTS;
}

struct trace_clock clock_tie_roughly(const struct clock_reading *first,
				     const struct clock_reading *second)
{
	struct trace_clock clock;

	if (first->count < FEWEST_POINTS || second->count < FEWEST_POINTS)
		return (struct trace_clock){ 0 };
	clock = line_through(first->points[0], second->points[0]);
	for (int round = 0; round < 2 && clock.is_known; round++)
		clock = line_through(median(&clock, first), median(&clock, second));
	return clock;
}

struct trace_clock clock_tie(const struct clock_reading *first, const struct clock_reading *second)
{
	struct trace_clock clock = clock_tie_roughly(first, second);

	if (!clock.is_known || !lies_on(&clock, first) || !lies_on(&clock, second))
		return (struct trace_clock){ 0 };
	return clock;
}
