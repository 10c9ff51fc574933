/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/line-profile.h"

#define NO_LINE UINT32_MAX

struct line_thread {
	ARRAY(uint32_t) calling; /* for each frame, the line that it was called from */
	struct piece_span running;
	uint32_t instruction_count; /* of that block */
};

static bool start_block(struct line_profile *profile, struct line_thread *thread,
			const struct cst_call_event *event)
{
	const struct cst_block *block = cst_stacks_block(profile->stacks, event->function);
	struct piece_span *span;

	if (!array_extend_to(&profile->blocks, event->function + 1) ||
	    !array_reserve(&profile->pieces, MAX_LINE_PIECES))
		return false;
	span = &profile->blocks.items[event->function];
	if (!span->count) {
		int count = line_table_split(profile->table, profile->stacks, event->running, block,
					     profile->pieces.items + profile->pieces.count);

		if (count < 0)
			return false;
		*span = (struct piece_span){ profile->pieces.count, count };
		profile->pieces.count += count;
	}
	thread->running = *span;
	thread->instruction_count = block->instruction_count;
	return true;
}

static bool charge_block(struct line_profile *profile, const struct line_thread *thread,
			 const struct tally_thread *owner, struct cst_cost cost)
{
	uint32_t left = thread->instruction_count;

	for (uint32_t i = 0; i < thread->running.count; i++) {
		const struct line_piece *piece = &profile->pieces.items[thread->running.first + i];
		struct tally *tally = tallies_find(profile->tallies, owner, piece->line);
		struct cst_cost share = cost_take_share(&cost, piece->instruction_count, left);

		if (!tally)
			return false;
		cst_cost_add(&tally->self, share);
		if (!tally->active)
			cst_cost_add(&tally->total, share);
		left -= piece->instruction_count;
	}
	return true;
}

static uint32_t calling_line(const struct line_profile *profile, const struct cst_call_event *event)
{
	const struct piece_span *span;

	if (event->site >= profile->blocks.count)
		return NO_LINE;
	span = &profile->blocks.items[event->site];
	return span->count ? profile->pieces.items[span->first + span->count - 1].line : NO_LINE;
}

static bool follow_call(struct line_profile *profile, struct line_thread *thread,
			const struct tally_thread *owner, const struct cst_call_event *event)
{
	const struct cst_stacks *stacks = profile->stacks;
	struct tally *tally;
	uint32_t *line;

	if (!array_extend_to(&thread->calling, event->depth + 1))
		return false;
	line = &thread->calling.items[event->depth];
	if (cst_call_event_enters(event))
		*line = calling_line(profile, event);
	if (*line == NO_LINE)
		return true;
	tally = tallies_find(profile->tallies, owner, *line);
	if (!tally)
		return false;
	if (cst_call_event_enters(event))
		tally_enter(tally, owner->reached);
	else
		tally_leave(tally, owner->reached);
	tally->calls += event->kind == CST_CALL_ENTER &&
			function_is_call_target(cst_stacks_function(stacks, event->function));
	return true;
}

int line_profile_listen(void *listener, const struct cst_call_batch *batch,
			struct cst_error **error)
{
	struct line_profile *profile = listener;
	struct tally_thread *owner = tallies_thread(profile->tallies, batch->thread);
	bool has_memory = owner && array_extend_to(&profile->threads, batch->thread->index + 1);

	for (size_t i = 0; has_memory && i < batch->count; i++) {
		struct line_thread *thread = &profile->threads.items[batch->thread->index];
		const struct cst_call_event *event = &batch->events[i];
		struct cst_cost now = cst_call_batch_cost(batch, i),
				used = cst_cost_less(now, owner->reached);

		owner->reached = now;
		if (used.instructions || used.cycles || used.time)
			has_memory = charge_block(profile, thread, owner, used);
		if (event->kind == CST_CALL_BLOCK)
			has_memory &= start_block(profile, thread, event);
		else if (cst_call_event_enters(event) || cst_call_event_leaves(event))
			has_memory &= follow_call(profile, thread, owner, event);
	}
	return has_memory ? 0 : error_no_memory(error);
}

void line_profile_release(struct line_profile *profile)
{
	array_for_each(thread, &profile->threads)
		array_free(&thread->calling);
	array_free(&profile->threads);
	array_free(&profile->blocks);
	array_free(&profile->pieces);
}
