/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The time of one source. A timestamp or cycle count comes after the code that it covers, so
 * events wait here for the next one, and get a share of it by their instructions.
 */
#pragma once

#include "decoder/stacks/functions.h"

/* Where events go. The first failure sticks, and later events are dropped. */
struct call_sink {
	cst_call_listener *listen; /* or NULL */
	void *listener;
	struct cst_error *error;
	bool has_failed;
	bool has_time, has_cycles; /* some source traced them */
};

struct clock_axis {
	bool is_traced;
	size_t stamped; /* the events before this have their value */
	uint64_t instructions; /* at the last reading */
	uint64_t value;
};

struct handover {
	size_t at; /* the first event of the next thread */
	struct cst_thread *thread;
};

struct clock {
	struct call_sink *sink;
	uint16_t source;
	uint64_t instructions; /* the user advances this */

	struct cst_call_event *next, *limit;
	struct cst_call_event *events;
	struct cst_event_time *times;
	size_t capacity;
	ARRAY(struct handover) handovers;
	struct cst_thread *thread; /* of the first waiting event */
	struct cst_cost delivered; /* the source's counts at the last event that left */

	struct clock_axis cycles, time;
	uint64_t early_cycles; /* of the next count, and already shared out */
	uint64_t wall; /* the last timestamp */
	bool is_broken; /* since then, time has passed outside the trace */
	size_t break_event;
	uint64_t steady_time, steady_instructions; /* over the unbroken intervals */
};

void call_sink_fail(struct call_sink *sink);

/* False when memory runs out. */
bool clock_init(struct clock *clock, struct call_sink *sink);
void clock_release(struct clock *clock);

void clock_make_room(struct clock *clock);

/* The event belongs to the thread of the last clock_hand_over(). */
static ALWAYS_INLINE void clock_add_at(struct clock *clock, enum cst_call_event_kind kind,
				       uint32_t function, uint32_t running, uint32_t depth,
				       uint32_t site)
{
	if (UNLIKELY(clock->next == clock->limit))
		clock_make_room(clock);
	*clock->next++ = (struct cst_call_event){
		clock->instructions, function, running, site, kind, depth
	};
}

static ALWAYS_INLINE void clock_add(struct clock *clock, enum cst_call_event_kind kind,
				    uint32_t function, uint32_t running, uint32_t depth)
{
	clock_add_at(clock, kind, function, running, depth, CST_NO_BLOCK);
}

static inline bool clock_is_timed(const struct clock *clock)
{
	return clock->time.is_traced || clock->cycles.is_traced;
}

/* The thread before must end with an event, which takes its last instructions. */
void clock_hand_over(struct clock *clock, struct cst_thread *thread);

void clock_timestamp(struct clock *clock, uint64_t time);
void clock_cycles(struct clock *clock, uint64_t count);
/* The part of the next count that has passed by now. */
void clock_cycles_so_far(struct clock *clock, uint64_t cycles);
/* An unknown time passed here with nothing traced. */
void clock_break(struct clock *clock);

/* Delivers the events whose time is known. */
void clock_deliver(struct clock *clock);
/* Delivers all of them; those still waiting get the last time known. */
void clock_flush(struct clock *clock);
/* The same, but only as far as the last event of @thread. */
void clock_flush_thread(struct clock *clock, const struct cst_thread *thread);
/* Flushes, then shows @wall until the next timestamp. */
void clock_set(struct clock *clock, uint64_t wall);
