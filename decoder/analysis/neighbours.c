/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/neighbours.h"

#define NO_GROUP UINT32_MAX

struct neighbour_thread {
	ARRAY(uint32_t) groups; /* by depth: the tally that each frame counts for, or NO_GROUP */
};

static bool is_member(struct neighbours *neighbours, uint32_t function)
{
	uint8_t *known = &neighbours->members.items[function];

	if (UNLIKELY(!*known))
		*known = 1 +
			 (function &&
			  cst_function_set_has(neighbours->functions,
					       cst_stacks_function(neighbours->stacks, function)));
	return *known > 1;
}

static uint32_t group_of(struct neighbours *neighbours, const struct cst_call_event *event)
{
	bool is_callee = is_member(neighbours, event->function);

	neighbours->has_run |= is_callee;
	if (neighbours->wants_callers)
		return is_callee ? event->running : NO_GROUP;
	return is_member(neighbours, event->running) ? event->function : NO_GROUP;
}

static bool take_event(struct neighbours *neighbours, struct tally_thread *owner,
		       const struct cst_call_event *event, struct cst_cost now)
{
	struct neighbour_thread *thread = &neighbours->threads.items[owner->index];
	size_t frames = event->depth + cst_call_event_leaves(event);
	uint32_t group = frames && frames <= thread->groups.count ? thread->groups.items[frames - 1]
								  : NO_GROUP;
	struct tally *tally;

	if (group != NO_GROUP) {
		if (!(tally = tallies_find(neighbours->tallies, owner, group)))
			return false;
		cst_cost_add(&tally->self, cst_cost_less(now, owner->reached));
		if (cst_call_event_leaves(event))
			tally_leave(tally, now);
	}
	owner->reached = now;
	if (!cst_call_event_enters(event))
		return true;
	if (!array_extend_to(&thread->groups, event->depth + 1) ||
	    !array_extend_to(&neighbours->members, MAX(event->function, event->running) + 1))
		return false;
	group = thread->groups.items[event->depth] = group_of(neighbours, event);
	if (group == NO_GROUP)
		return true;
	if (!(tally = tallies_find(neighbours->tallies, owner, group)))
		return false;
	tally->calls += event->kind == CST_CALL_ENTER;
	tally_enter(tally, now);
	return true;
}

int neighbours_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct neighbours *neighbours = listener;
	struct tally_thread *owner = tallies_thread(neighbours->tallies, batch->thread);
	bool has_memory = owner && array_extend_to(&neighbours->threads, batch->thread->index + 1);

	for (size_t i = 0; has_memory && i < batch->count; i++)
		has_memory = take_event(neighbours, owner, &batch->events[i],
					cst_call_batch_cost(batch, i));
	return has_memory ? 0 : error_no_memory(error);
}

void neighbours_release(struct neighbours *neighbours)
{
	array_for_each(thread, &neighbours->threads)
		array_free(&thread->groups);
	array_free(&neighbours->threads);
	array_free(&neighbours->members);
}
