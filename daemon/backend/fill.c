/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/fill.h"

#include "daemon/backend/collector.h"
#include "daemon/hw/clock.h"

/* Shorter sleeps would leave the traced program no CPU. */
#define SHORTEST_POLL (200 * MICROSECOND)

enum {
	/* Under scatter-gather, an ETR's memory is contiguous only within pages of this size. */
	SCATTER_PAGE_SIZE = 4096,
	/* The fill levels at which to drain, in eighths of the room. */
	PAUSED_DRAIN_LEVEL = 3,
	UNPAUSED_DRAIN_LEVEL = 6,
	LAST_CHANCE_LEVEL = 6,
	/* A pause holds other programs up too, so it must stay short however large the buffer is.
	 */
	PAUSED_ROOM_MOST = 48 << 20,
};

bool sink_is_watched(const struct plan *plan, size_t sink)
{
	return !plan->request->ring && plan->sinks.items[sink].device->kind >= DEVICE_ETR;
}

/* In bytes a microsecond. */
static uint64_t worst_rate(const struct plan *plan, size_t sink)
{
	return CORE_TRACE_RATE * MIN(sink_source_count(plan, sink) ?: 1, MOST_CORES_ON_A_BUS);
}

uint64_t sink_worst_use(const struct plan *plan, size_t sink, uint64_t time_ns)
{
	return (now_ns() - time_ns) / MICROSECOND * worst_rate(plan, sink);
}

/* A pointer that has stayed in its page gives the exact growth. Once it leaves, assume the worst.
 */
static uint64_t follow_pointer(struct collector *collector, size_t sink, uint64_t pointer)
{
	struct sink_gauge *gauge = &collector->gauges[sink];

	if (pointer >= gauge->pointer && (pointer ^ gauge->pointer) < SCATTER_PAGE_SIZE)
		gauge->used += pointer - gauge->pointer;
	else
		gauge->used += sink_worst_use(collector->plan, sink, gauge->time_ns);
	gauge->pointer = pointer;
	gauge->time_ns = now_ns();
	return gauge->used;
}

/* Where a drain itself loses trace, a guess is no reason for one: only the sink's full flag is. */
uint64_t fill_estimate(struct collector *collector, size_t sink, const struct sink_level *level)
{
	if (level->is_known || level->has_wrapped)
		return level->used;
	if (!collector->drains_are_paused)
		return level->size / 8 * (UNPAUSED_DRAIN_LEVEL - 1);
	return follow_pointer(collector, sink, level->pointer);
}

/* The soonest that the sink can have filled this many eighths of @room. */
static uint64_t time_to_fill(const struct collector *collector, size_t sink, uint64_t used,
			     uint64_t room, unsigned int eighths)
{
	uint64_t limit = room / 8 * eighths;

	return (limit - MIN(used, limit)) / worst_rate(collector->plan, sink) * MICROSECOND;
}

/*
 * The next look comes before the sink can be an eighth past the level at which it is drained. The
 * rest is the margin for a late watcher, and for bringing the traced program to a stop.
 */
void fill_add(struct fill *fill, const struct collector *collector, size_t sink, uint64_t used,
	      uint64_t room)
{
	bool is_paused = collector->drains_are_paused;
	unsigned int level = is_paused ? PAUSED_DRAIN_LEVEL : UNPAUSED_DRAIN_LEVEL;
	uint64_t usual_room = is_paused ? MIN(room, PAUSED_ROOM_MOST) : room, now = now_ns();
	uint64_t wait = time_to_fill(collector, sink, used, usual_room, level + 1);

	fill->is_due |= used >= usual_room / 8 * level;
	fill->due = MIN(fill->due, now + MAX(wait, SHORTEST_POLL));
	fill->last_chance = MIN(fill->last_chance,
				now + time_to_fill(collector, sink, used, room, LAST_CHANCE_LEVEL));
}
