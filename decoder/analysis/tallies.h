/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls, self cost and total cost of things that can be on a call stack, for each thread. A total
 * counts each moment once, however often its subject is on the stack at the time.
 */
#pragma once

#include "decoder/analysis/stacks.h"

struct tally {
	uint64_t generation; /* of the stack that it was last used on */
	uint32_t group, thread;
	uint64_t calls;
	uint64_t active; /* how often it is on the stack; @total is whole only at 0 */
	struct cst_cost self, total;
	struct cst_cost earlier; /* the total when that generation began */
};

/* A generation of a thread lasts until its stack is new. No two have the same number. */
struct tally_thread {
	uint32_t index;
	uint64_t generation;
	struct cst_cost generation_start, reached;
};

/* A zeroed one is empty. Tallies are found by key, a small number such as a function's. */
struct tallies {
	const struct cst_stacks *by_image; /* if set, functions are grouped by image index */
	ARRAY(struct tally) all; /* the first is a blank */
	ARRAY(uint32_t) latest; /* by key, the index that was found last */
	struct hash_map indexes;
	ARRAY(struct tally_thread) threads;
	uint64_t generations;
};

/* These give NULL when memory runs out. A tally moves at the next lookup. */
struct tally_thread *tallies_thread(struct tallies *tallies, const struct cst_thread *thread);
struct tally *tallies_look_up(struct tallies *tallies, const struct tally_thread *thread,
			      uint32_t key);

static ALWAYS_INLINE struct tally *tallies_find(struct tallies *tallies,
						const struct tally_thread *thread, uint32_t key)
{
	if (LIKELY(key < tallies->latest.count)) {
		struct tally *tally = &tallies->all.items[tallies->latest.items[key]];

		if (LIKELY(tally->generation == thread->generation))
			return tally;
	}
	return tallies_look_up(tallies, thread, key);
}

static inline void tally_enter(struct tally *tally, struct cst_cost now)
{
	if (!tally->active++)
		tally->total = cst_cost_less(tally->total, now);
}

static inline void tally_leave(struct tally *tally, struct cst_cost now)
{
	if (!--tally->active)
		cst_cost_add(&tally->total, now);
}

/*
 * Tallies functions. *@change is what the event adds to the total of its function: for a call and
 * its return, the two sum to the cost of the call, or to 0 within another call to the same.
 */
bool tallies_take_event(struct tallies *tallies, struct tally_thread *thread,
			const struct cst_call_event *event, struct cst_cost now,
			struct cst_cost *change);

/* Copies of what an inner loop needs, which stay in registers. Put @reached back afterwards. */
struct tally_view {
	const uint32_t *latest;
	struct tally *all;
	size_t known;
	uint64_t generation;
	struct cst_cost reached;
};

static ALWAYS_INLINE struct tally_view tallies_view(const struct tallies *tallies,
						    const struct tally_thread *thread)
{
	return (struct tally_view){ tallies->latest.items, tallies->all.items,
				    tallies->latest.count, thread->generation, thread->reached };
}

/*
 * As tallies_take_event(), with no branch that depends on whether a call or a return comes. False,
 * with nothing done, for any other event and where a lookup is due. Without @is_timed, only
 * instructions advance.
 */
static ALWAYS_INLINE bool tallies_take_plain_event(struct tally_view *view,
						   const struct cst_call_event *event,
						   struct cst_cost now, bool is_timed,
						   struct cst_cost *change)
{
	uint64_t enters = event->kind, before, sign;
	struct tally *running, *tally;

	if (UNLIKELY(enters > CST_CALL_ENTER || !event->depth || event->function >= view->known ||
		     event->running >= view->known))
		return false;
	running = &view->all[view->latest[event->running]];
	tally = &view->all[view->latest[event->function]];
	if (UNLIKELY(running->generation != view->generation ||
		     tally->generation != view->generation))
		return false;
	before = tally->active;
	tally->calls += enters;
	tally->active = before + 2 * enters - 1;
	sign = (uint64_t)!tally->active - !before;
	*change = (struct cst_cost){ now.instructions * sign, now.cycles * sign, now.time * sign };
	running->self.instructions += now.instructions - view->reached.instructions;
	tally->total.instructions += change->instructions;
	view->reached.instructions = now.instructions;
	if (is_timed) {
		running->self.cycles += now.cycles - view->reached.cycles;
		running->self.time += now.time - view->reached.time;
		tally->total.cycles += change->cycles;
		tally->total.time += change->time;
		view->reached = now;
	}
	return true;
}

/* A cst_call_listener that tallies functions. */
int tallies_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
void tallies_release(struct tallies *tallies);
