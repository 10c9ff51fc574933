/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the library's stacks into the frames that a debugger expects. */
#include <cstrace/instruction.h>

#include "cli/gdb/playback.h"

/* Going back by less than this, a user is stepping, and will go back further. */
enum { NEARBY_RECORDS = 1 << 16 };

int playback_seek_stacks(struct playback *playback, cst_position position, struct cst_error **error)
{
	cst_position after = position + 1, before = playback->stacks_position;

	if (after == before)
		return 0;
	if (after < before && before - after < NEARBY_RECORDS &&
	    decoder_keep_before(playback->stack_decoder, after, error) < 0)
		return -1;
	playback->stacks_position = after;
	return cst_stacks_seek(playback->stacks, playback->stack_decoder, after, error);
}

/* Each exec starts another entry with the same ID. */
const struct cst_thread *playback_thread(const struct playback *playback, uint32_t number)
{
	const struct cst_stacks *stacks = playback->stacks;
	const struct cst_thread *thread, *latest = NULL;

	for (size_t i = 0; (thread = cst_stacks_thread(stacks, i)); i++)
		if (thread_number(thread->tid, thread->source) == number &&
		    (!latest ||
		     cst_stacks_reached(stacks, thread) > cst_stacks_reached(stacks, latest)))
			latest = thread;
	return latest;
}

static void add_frames(frame_array *list, const struct cst_frame *frames, size_t count)
{
	uint32_t depth = 0;

	for (size_t i = 0; i < count; i++)
		depth += !frames[i].made_tail_call;
	for (const struct cst_frame *frame = frames; frame < frames + count; frame++) {
		depth -= frame > frames && !frame->made_tail_call;
		if (frame->image)
			list->items[list->count++] = (struct playback_frame){
				.function = frame->function,
				.image = frame->image,
				.offset = frame->offset,
				.address = frame->address,
				.pc = frame->resume_address ?: frame->address,
				.depth = depth,
				.made_tail_call = frame->made_tail_call,
			};
	}
}

/* The stacks know only which range is running. A fatal jump can have led out of all code. */
static void place_innermost(frame_array *list, const struct moment *moment)
{
	struct playback_frame *top = list->items;

	if (list->count && moment->block) {
		top->image = moment->block->image;
		top->offset = moment->block->offset + (moment->pc - moment->start);
	} else if (!list->count || top->pc != moment->pc) {
		uint32_t depth = list->count ? top->depth + 1 : 1;

		memmove(top + 1, top, list->count++ * sizeof(*top));
		*top = (struct playback_frame){ .depth = depth };
	} else {
		top->offset += moment->pc - top->address;
	}
	top->address = top->pc = moment->pc;
}

const frame_array *playback_backtrace(struct playback *playback, const struct moment *moment,
				      uint32_t thread, struct cst_error **error)
{
	const struct cst_frame *frames = NULL;
	const struct cst_thread *owner;
	frame_array *list = &playback->frames;
	ssize_t count;

	if (playback->frames_thread == thread && moment_equals(&playback->frames_moment, moment))
		return list;
	playback->frames_thread = list->count = 0;
	if (playback_seek_stacks(playback, moment->position, error) < 0)
		return NULL;
	owner = thread == moment->runner.thread
			? cst_stacks_thread_on(playback->stacks, moment->source)
			: playback_thread(playback, thread);
	count = owner ? cst_stacks_frames(playback->stacks, owner, &frames, error) : 0;
	if (count < 0)
		return NULL;
	if (!array_reserve(list, count + 1))
		return (void)error_no_memory(error), NULL;
	if (count)
		add_frames(list, frames, count);
	if (thread == moment->runner.thread)
		place_innermost(list, moment);
	else if (list->count)
		list->items->pc = list->items->address;
	playback->frames_thread = thread;
	playback->frames_moment = *moment;
	return list;
}
