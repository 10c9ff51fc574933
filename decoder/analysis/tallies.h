/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls, self cost and total cost of things that can be on a call stack, for each thread. A total
 * counts each moment once, however often its subject is on the stack at the time.
 */
#pragma once

#include "decoder/analysis/call-events.h"

struct tally {
	uint64_t era; /* of the stack that it was last used on */
	uint32_t group, thread;
	uint64_t calls;
	uint64_t active; /* how often it is on the stack; @total is whole only at 0 */
	struct cost self, total;
	struct cost earlier; /* the total when that era began */
};

/* An era of a thread lasts until its stack is new. No two have the same number. */
struct tally_thread {
	uint32_t index;
	uint64_t era;
	struct cost era_start, reached;
};

/* A zeroed one is empty. Tallies are found by key, a small number such as a function's. */
struct tallies {
	const struct functions *by_image; /* if set, functions are grouped by image index */
	ARRAY(struct tally) all; /* the first is a blank */
	ARRAY(uint32_t) latest; /* by key, the index that was found last */
	struct hash_map indexes;
	ARRAY(struct tally_thread) threads;
	uint64_t eras;
};

/* These give NULL when memory runs out. A tally moves at the next lookup. */
struct tally_thread *tallies_thread(struct tallies *tallies, const struct call_thread *thread);
struct tally *tallies_look_up(struct tallies *tallies, const struct tally_thread *thread,
			      uint32_t key);

static ALWAYS_INLINE struct tally *tallies_find(struct tallies *tallies,
						const struct tally_thread *thread, uint32_t key)
{
	if (LIKELY(key < tallies->latest.count)) {
		struct tally *tally = &tallies->all.items[tallies->latest.items[key]];

		if (LIKELY(tally->era == thread->era))
			return tally;
	}
	return tallies_look_up(tallies, thread, key);
}

static inline void tally_enter(struct tally *tally, struct cost now)
{
	if (!tally->active++)
		tally->total = cost_less(tally->total, now);
}

static inline void tally_leave(struct tally *tally, struct cost now)
{
	if (!--tally->active)
		cost_add(&tally->total, now);
}

/*
 * Tallies functions, and gives that of the event, or else of what was running. For one that
 * enters, *@before is its total until then.
 */
static ALWAYS_INLINE struct tally *tallies_take_event(struct tallies *tallies,
						      struct tally_thread *thread,
						      const struct call_event *event,
						      struct cost now, struct cost *before)
{
	struct tally *tally = tallies_find(tallies, thread, event->running);

	if (!tally)
		return NULL;
	cost_add(&tally->self, cost_less(now, thread->reached));
	thread->reached = now;
	*before = tally->total;
	if (!call_event_enters(event) && !call_event_leaves(event))
		return tally;
	if (UNLIKELY(call_event_starts_stack(event))) {
		thread->era = ++tallies->eras;
		thread->era_start = now;
	}
	tally = tallies_find(tallies, thread, event->function);
	if (!tally)
		return NULL;
	if (UNLIKELY(event->kind == CALL_CALLER)) {
		tally->total = tally->earlier;
		now = thread->era_start;
	}
	*before = tally->total;
	tally->calls += event->kind == CALL_ENTER;
	if (call_event_enters(event))
		tally_enter(tally, now);
	else
		tally_leave(tally, now);
	return tally;
}

/* A call_listener that tallies functions. */
int tallies_listen(void *listener, const struct call_batch *batch, struct cst_error **error);
void tallies_release(struct tallies *tallies);
