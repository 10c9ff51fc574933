/* SPDX-License-Identifier: Apache-2.0 */
/* What the call stacks of a capture did, thread by thread, and at what cost. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"
#include "decoder/stacks/functions.h"

#define NO_BLOCK UINT32_MAX

struct cost {
	uint64_t instructions, cycles;
	uint64_t time; /* spent running traced code, in the units of cst_capture_time() */
};

enum cost_kind { COST_INSTRUCTIONS, COST_CYCLES, COST_TIME };

static inline uint64_t cost_of(struct cost cost, enum cost_kind kind)
{
	return kind == COST_INSTRUCTIONS ? cost.instructions
	       : kind == COST_CYCLES	 ? cost.cycles
					 : cost.time;
}

static inline void cost_add(struct cost *sum, struct cost more)
{
	sum->instructions += more.instructions;
	sum->cycles += more.cycles;
	sum->time += more.time;
}

static inline struct cost cost_less(struct cost a, struct cost b)
{
	return (struct cost){ a.instructions - b.instructions, a.cycles - b.cycles,
			      a.time - b.time };
}

/* One thread running one program. Where the trace names no thread, all that one source ran. */
struct call_thread {
	uint32_t index; /* dense, in order of appearance, across captures */
	uint32_t capture; /* counting from 0 */
	int32_t pid, tid; /* -1 if unknown */
	char *name; /* untrusted; the source's name where the thread is unknown; can be NULL */
	struct cost cost; /* up to the end of the last batch delivered */
	uint64_t wall; /* the trace clock at that point */
};

enum call_event_kind {
	CALL_LEAVE,
	CALL_ENTER, /* @function was called */
	CALL_FOUND, /* @function turns out to be running; its call was not seen */
	CALL_CALLER, /* @function turns out to have been beneath all since the stack was last new */
	CALL_ABANDON, /* @function leaves the stack unfinished: the trace ends or breaks here */
	CALL_GAP, /* @function is the enum cst_gap_reason */
	CALL_BLOCK, /* block @function starts to run; only if asked for */
	CALL_PAUSE, /* the thread leaves its CPU, or its trace ends */
};

/* Each function that enters a stack also leaves it, in nested order, by the end of its capture. */
struct call_event {
	uint64_t instructions; /* use call_batch_cost() */
	uint32_t function;
	uint32_t running; /* the top of the stack before this event, or NO_FUNCTION */
	uint32_t site; /* of CALL_ENTER: the block that made the call, or NO_BLOCK */
	uint16_t kind; /* enum call_event_kind */
	uint16_t depth; /* frames beneath @function */
};

struct event_time {
	uint64_t cycles, time, wall;
};

struct call_batch {
	const struct call_thread *thread;
	const struct call_event *events;
	size_t count;
	const struct event_time *times; /* one for each event, or NULL where nothing is timed */
	struct cost offset; /* from the source's counts to the thread's */
	size_t source;
};

/* Returns 0 or -1. */
typedef int call_listener(void *listener, const struct call_batch *batch, struct cst_error **error);

static inline bool call_event_enters(const struct call_event *event)
{
	return event->kind >= CALL_ENTER && event->kind <= CALL_CALLER;
}

/* What came before on this thread has no known relation to what follows. */
static inline bool call_event_starts_stack(const struct call_event *event)
{
	return event->depth == 0 && (event->kind == CALL_ENTER || event->kind == CALL_FOUND);
}

static inline bool call_event_leaves(const struct call_event *event)
{
	return event->kind == CALL_LEAVE || event->kind == CALL_ABANDON;
}

/* If not, the cycles and time of every event are 0. */
static inline bool call_batch_is_timed(const struct call_batch *batch)
{
	return batch->times || batch->offset.cycles || batch->offset.time;
}

/* What the thread had used by event @i. */
static inline struct cost call_batch_cost(const struct call_batch *batch, size_t i)
{
	struct cost cost = batch->offset;

	cost.instructions += batch->events[i].instructions;
	if (batch->times) {
		cost.cycles += batch->times[i].cycles;
		cost.time += batch->times[i].time;
	}
	return cost;
}

/* The trace clock at event @i, or 0 if there has been no timestamp. */
static inline uint64_t call_batch_wall(const struct call_batch *batch, size_t i)
{
	return batch->times ? batch->times[i].wall : batch->thread->wall;
}
