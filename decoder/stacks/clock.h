/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The time of one source. A timestamp or cycle count comes after the code that it covers, so
 * events wait here for the next one, and get a share of it by their instructions.
 */
#pragma once

#include <cstrace/process.h>

#include "common/format/history.h"
#include "decoder/stacks/functions.h"

/* Where events go. The first failure sticks, and later events are dropped. */
struct call_sink {
	cst_call_listener *listen; /* or NULL */
	void *listener;
	struct cst_error *error;
	bool has_failed;
	bool has_time, has_cycles; /* some source traced them */
	const struct cst_capture *capture;
	const struct cst_decoder *decoder;
	struct trace_clock trace_clock;
	/* The records being fed, the position of the first, and the one that is being followed. */
	const struct cst_record *records, *record;
	cst_position position;
	uint64_t watched_calls;
	struct cst_pause unpaused; /* a time that is known to hold no pause of the recorder */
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

/* An event of a watched function. It is made as records are followed, so before the event's time is
 * known. */
struct call_note {
	uint64_t event; /* how many events of its source came before it */
	cst_position position;
	uint64_t number; /* of a call; 0 for a function that leaves */
	uint64_t counted_cycles; /* where the source's last cycle count started */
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
	uint64_t past_events; /* those that have been delivered */
	ARRAY(struct call_note) notes; /* of the others; the listener removes them */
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

static inline cst_position call_sink_position(const struct call_sink *sink,
					      const struct cst_record *record)
{
	return sink->position + (record - sink->records);
}

/* False when memory runs out. */
bool clock_init(struct clock *clock, struct call_sink *sink);
void clock_release(struct clock *clock);

void clock_make_room(struct clock *clock);
/* Makes room for this many waiting events. False when memory runs out. */
bool clock_reserve(struct clock *clock, size_t count);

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

static inline size_t clock_waiting(const struct clock *clock)
{
	return clock->next - clock->events;
}

static inline bool clock_is_timed(const struct clock *clock)
{
	return clock->time.is_traced || clock->cycles.is_traced;
}

/* Of the event that was added last. */
void clock_note(struct clock *clock, cst_position position, bool is_call);
/* The thread before must end with an event, which takes its last instructions. */
void clock_hand_over(struct clock *clock, struct cst_thread *thread);

void clock_timestamp(struct clock *clock, uint64_t time);
void clock_cycles(struct clock *clock, uint64_t count);
/* A CST_RECORD_TIMESTAMP or a CST_RECORD_CYCLES. */
void clock_take_record(struct clock *clock, const struct cst_record *record);

/* The same for a plain timestamp, after a source's first. Most come with no event waiting. */
static ALWAYS_INLINE void clock_pass_timestamp(struct clock *clock, uint64_t ticks)
{
	const struct call_sink *sink = clock->sink;
	uint64_t time = trace_clock_time(&sink->trace_clock, ticks), elapsed = time - clock->wall;
	uint64_t instructions = clock->instructions - clock->time.instructions;

	if (clock->time.stamped != clock_waiting(clock) ||
	    UNLIKELY(clock->is_broken || !instructions || time < clock->wall ||
		     clock->wall < sink->unpaused.begin || time > sink->unpaused.end))
		return clock_timestamp(clock, time);
	clock->steady_time += elapsed;
	clock->steady_instructions += instructions;
	clock->time.value += elapsed;
	clock->time.instructions = clock->instructions;
	clock->wall = time;
}

/* An unknown time passed here with nothing traced. */
void clock_break(struct clock *clock);

/* Delivers the events whose time is known, if they are enough to be worth it, or in any case. */
void clock_deliver(struct clock *clock);
void clock_deliver_known(struct clock *clock);
/* Delivers all of them; those still waiting get the last time known. */
void clock_flush(struct clock *clock);
/* The same, but only as far as the last event of @thread. */
void clock_flush_thread(struct clock *clock, const struct cst_thread *thread);
/* Flushes, then shows @wall until the next timestamp. */
void clock_set(struct clock *clock, uint64_t wall);
