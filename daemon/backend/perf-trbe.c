/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A TRBE stops at the end of its buffer, however often that is drained, and what the core runs
 * until the driver's interrupt has restarted it is lost. No call moves the write position. So when
 * a drain finds the end near, the recorder uses up the rest with trace of its own, while the traced
 * program is still paused. The loss then falls in trace that is thrown away.
 */
#include <sys/ioctl.h>

#include "daemon/backend/perf-collector.h"
#include "daemon/hw/clock.h"

#define LONGEST_FILLING (200 * MILLISECOND)

enum {
	/* The end is near within this share of the buffer, or within this many bytes if less. */
	NEAR_SHARE = 8,
	NEAR_MOST = 16 << 20,
	CALLS_PER_LOOK = 1024,
};

static NOINLINE void do_nothing(void)
{
	__asm__ volatile("");
}

/* Each call through a pointer, and each return, puts an address in the trace. */
static void make_trace_until(const struct perf_ring *ring, uint64_t position)
{
	void (*volatile call)(void) = do_nothing;
	uint64_t deadline = now_ns() + LONGEST_FILLING;

	while (perf_ring_aux_head(ring) < position && now_ns() < deadline)
		for (int i = 0; i < CALLS_PER_LOOK; i++)
			call();
}

/* An event like the ring's others, for the calling thread's user code and without their filter. */
static int open_own_event(const struct perf_set *set, const struct perf_ring *ring)
{
	union perf_attributes attributes = set->events.items->attributes;
	cleanup_close int fd = -1;

	array_for_each(event, &set->events)
		if (event->cpu == ring->cpu)
			attributes = event->attributes;
	attributes.known.inherit = attributes.known.enable_on_exec = 0;
	attributes.known.exclude_user = 0;
	attributes.known.exclude_kernel = 1;
	fd = perf_open(&attributes, 0, ring->cpu, NULL);
	return fd >= 0 && perf_ring_share(ring, fd, NULL) == 0 ? take_fd(&fd) : -1;
}

/* A CPU-wide event admits no other, and without a filter it traces this thread anyway. */
static int find_wide_event(const struct perf_set *set, const struct perf_ring *ring)
{
	array_for_each(event, &set->events)
		if (event->cpu == ring->cpu && !set->filter)
			return event->fd;
	return -1;
}

static void fill_up(const struct perf_collector *collector, const struct perf_ring *ring,
		    uint64_t end)
{
	bool is_wide = collector->base.is_wide;
	cleanup_close int own = is_wide ? -1 : open_own_event(&collector->events, ring);
	int fd = is_wide ? find_wide_event(&collector->events, ring) : own;

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return;
	make_trace_until(ring, end);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* If this fails, the traced program meets the end instead, and the loss shows as a gap. */
static void pass_end(const struct perf_collector *collector, const struct perf_ring *ring,
		     uint64_t end)
{
	cpu_set_t before, there;

	CPU_ZERO(&there);
	CPU_SET(ring->cpu, &there);
	if (sched_getaffinity(0, sizeof(before), &before) < 0 ||
	    sched_setaffinity(0, sizeof(there), &there) < 0)
		return;
	fill_up(collector, ring, end);
	sched_setaffinity(0, sizeof(before), &before);
}

bool perf_pass_trbe_ends(struct perf_collector *collector)
{
	const struct plan *plan = collector->base.plan;
	bool has_filled = false;

	if (!collector->base.drains_are_paused || plan->request->ring)
		return false;
	for (size_t i = 0; i < collector->events.rings.count; i++) {
		const struct perf_ring *ring = &collector->events.rings.items[i];
		uint64_t head = perf_ring_aux_head(ring);
		uint64_t room = ring->aux_size - head % ring->aux_size;

		if (plan->sinks.items[plan->sources.items[i].sink].device->kind != DEVICE_TRBE ||
		    room > MIN(ring->aux_size / NEAR_SHARE, NEAR_MOST))
			continue;
		pass_end(collector, ring, head + room);
		has_filled = true;
	}
	return has_filled;
}
