/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/tallies.h"

struct tally_thread *tallies_thread(struct tallies *tallies, const struct call_thread *thread)
{
	struct tally_thread *state;

	if (!array_extend_to(&tallies->threads, thread->index + 1))
		return NULL;
	state = &tallies->threads.items[thread->index];
	state->index = thread->index;
	state->era = state->era ?: ++tallies->eras;
	return state;
}

static uint32_t group_of(const struct tallies *tallies, uint32_t key)
{
	if (!tallies->by_image)
		return key;
	return key == NO_FUNCTION ? NO_IMAGE : tallies->by_image->all.items[key].image_index;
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
	if (tally->era != thread->era)
		tally->earlier = tally->total;
	tally->era = thread->era;
	return tally;
}

/*
 * Takes plain calls and returns from event @i on, counting only instructions, and gives the index
 * of the first event that needs more. It has no branch that depends on which of the two comes.
 */
static size_t take_plain_events(struct tallies *tallies, struct tally_thread *thread,
				const struct call_batch *batch, size_t i)
{
	const uint32_t *latest = tallies->latest.items;
	const uint64_t offset = batch->offset.instructions, era = thread->era;
	const size_t known = tallies->latest.count, count = batch->count;
	struct tally *all = tallies->all.items;
	uint64_t reached = thread->reached.instructions;

	for (; i < count; i++) {
		const struct call_event *event = &batch->events[i];
		uint64_t now = offset + event->instructions, enters = event->kind, before;
		struct tally *running, *tally;

		if (UNLIKELY(enters > CALL_ENTER || !event->depth || event->function >= known ||
			     event->running >= known))
			break;
		running = &all[latest[event->running]];
		tally = &all[latest[event->function]];
		if (UNLIKELY(running->era != era || tally->era != era))
			break;
		running->self.instructions += now - reached;
		reached = now;
		before = tally->active;
		tally->calls += enters;
		tally->active = before + 2 * enters - 1;
		tally->total.instructions += now * ((uint64_t)!tally->active - !before);
	}
	thread->reached.instructions = reached;
	return i;
}

int tallies_listen(void *listener, const struct call_batch *batch, struct cst_error **error)
{
	struct tallies *tallies = listener;
	struct tally_thread *thread = tallies_thread(tallies, batch->thread);
	bool is_timed = batch->moments || batch->offset.cycles || batch->offset.time;
	struct cost before;

	if (!thread)
		return error_no_memory(error);
	for (size_t i = 0; i < batch->count; i++) {
		if (!is_timed && (i = take_plain_events(tallies, thread, batch, i)) == batch->count)
			break;
		if (!tallies_take_event(tallies, thread, &batch->events[i],
					call_batch_cost(batch, i), &before))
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
