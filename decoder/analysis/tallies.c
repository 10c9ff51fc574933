/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/tallies.h"

struct tally_thread *tallies_thread(struct tallies *tallies, const struct cst_thread *thread)
{
	struct tally_thread *state;

	if (!array_extend_to(&tallies->threads, thread->index + 1))
		return NULL;
	state = &tallies->threads.items[thread->index];
	state->index = thread->index;
	state->generation = state->generation ?: ++tallies->generations;
	return state;
}

static uint32_t group_of(const struct tallies *tallies, uint32_t key)
{
	if (!tallies->by_image)
		return key;
	return key == CST_NO_FUNCTION ? CST_NO_IMAGE
				      : cst_stacks_function(tallies->by_image, key)->image_index;
}

struct tally *tallies_look_up(struct tallies *tallies, const struct tally_thread *thread,
			      uint32_t key)
{
	struct tally added = { .group = group_of(tallies, key), .thread = thread->index }, *tally;
	struct hash_entry *entry = hash_map_put(&tallies->indexes, added.group, added.thread);

	if (!entry || !array_extend_to(&tallies->all, 1) ||
	    !array_extend_to(&tallies->latest, key + 1))
		return NULL;
	if (!entry->number) {
		if (!array_append(&tallies->all, added))
			return NULL;
		entry->number = tallies->all.count - 1;
	}
	tallies->latest.items[key] = entry->number;
	tally = &tallies->all.items[entry->number];
	if (tally->generation != thread->generation)
		tally->earlier = tally->total;
	tally->generation = thread->generation;
	return tally;
}

bool tallies_take_event(struct tallies *tallies, struct tally_thread *thread,
			const struct cst_call_event *event, struct cst_cost now,
			struct cst_cost *change)
{
	struct tally *tally = tallies_find(tallies, thread, event->running);
	struct cst_cost before;

	if (!tally)
		return false;
	cst_cost_add(&tally->self, cst_cost_less(now, thread->reached));
	thread->reached = now;
	if (!cst_call_event_enters(event) && !cst_call_event_leaves(event))
		return true;
	if (cst_call_event_starts_stack(event)) {
		thread->generation = ++tallies->generations;
		thread->generation_start = now;
	}
	tally = tallies_find(tallies, thread, event->function);
	if (!tally)
		return false;
	if (event->kind == CST_CALL_CALLER) {
		tally->total = tally->earlier;
		now = thread->generation_start;
	}
	before = tally->total;
	tally->calls += event->kind == CST_CALL_ENTER;
	if (cst_call_event_enters(event))
		tally_enter(tally, now);
	else
		tally_leave(tally, now);
	*change = cst_cost_less(tally->total, before);
	return true;
}

/* Gives the index of the first event from @i on that is not plain. */
static ALWAYS_INLINE size_t take_plain_events(struct tallies *tallies, struct tally_thread *thread,
					      struct cst_call_batch batch, size_t i, bool is_timed)
{
	struct tally_view view = tallies_view(tallies, thread);
	struct cst_cost change;

	if (!is_timed)
		batch.times = NULL;
	while (i < batch.count &&
	       tallies_take_plain_event(&view, &batch.events[i], cst_call_batch_cost(&batch, i),
					is_timed, &change))
		i++;
	thread->reached = view.reached;
	return i;
}

int tallies_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct tallies *tallies = listener;
	struct tally_thread *thread = tallies_thread(tallies, batch->thread);
	struct cst_cost change;

	if (!thread)
		return error_no_memory(error);
	for (size_t i = 0; i < batch->count; i++) {
		i = call_batch_is_timed(batch)
			    ? take_plain_events(tallies, thread, *batch, i, true)
			    : take_plain_events(tallies, thread, *batch, i, false);
		if (i < batch->count && !tallies_take_event(tallies, thread, &batch->events[i],
							    cst_call_batch_cost(batch, i), &change))
			return error_no_memory(error);
	}
	return 0;
}

void tallies_release(struct tallies *tallies)
{
	array_free(&tallies->all);
	array_free(&tallies->latest);
	array_free(&tallies->threads);
	hash_map_free(&tallies->indexes);
}
