/* SPDX-License-Identifier: Apache-2.0 */
/* A thread's stack as a debugger would show it. */
#include "decoder/stacks/cpu-state.h"
#include "decoder/stacks/frames.h"

struct cst_frame stacks_frame_at(const struct cst_stacks *stacks, uint32_t function, uint32_t block)
{
	struct cst_frame frame = { .function = cst_stacks_function(stacks, function) };

	if (block != CST_NO_BLOCK && frame.function->kind != CST_FUNCTION_EVENT) {
		const struct cst_block *code = cst_stacks_block(stacks, block);

		frame.image = code->image;
		frame.offset = code->offset + code->size - code->last_size;
	}
	return frame;
}

/*
 * An exception can come between a branch and its target, before the stack has followed the branch.
 * This lists the instruction that was next, and gives how many of the frames beneath @at remain.
 */
static size_t list_interrupted(struct cst_stacks *stacks, const struct stack *stack, size_t at)
{
	const struct frame *frames = stack->frames.items;
	const struct departure *departure = &frames[at].interrupted;
	struct cst_frame place = { .address = frames[at].return_address,
				   .resume_address = frames[at].return_address };
	uint32_t region;

	if (frames[at].is_system_call || !frames_locate_interrupted(stack, &frames[at], &place))
		return at;
	region = cst_stacks_function_at(stacks, place.image, place.offset);
	if (region == CST_NO_FUNCTION)
		return at;
	if (was_taken(departure, CST_RANGE_RETURN)) {
		while (at > 1 && frames[at - 1].kind == FRAME_TAIL)
			at--;
		at--;
	}
	if (at && region == frames[at - 1].region && !was_taken(departure, CST_RANGE_CALL))
		region = frames[--at].function;
	place.function = cst_stacks_function(stacks, region);
	stacks->lent_frames.items[stacks->lent_frames.count++] = place;
	return at;
}

/* Where the block ends that ran last before @callee began, or 0. */
static uint64_t end_of_caller(const struct frame *callee)
{
	if (callee->kind == FRAME_EXCEPTION)
		return callee->interrupted.next;
	return callee->kind == FRAME_TAIL || callee->return_address == NO_ADDRESS
		       ? 0
		       : callee->return_address;
}

static struct cst_frame describe(const struct cst_stacks *stacks, const struct stack *stack,
				 size_t at)
{
	const struct frame *own = &stack->frames.items[at];
	const struct frame *callee = at + 1 == stack->frames.count ? NULL : own + 1;
	uint64_t end = callee ? end_of_caller(callee) : stack->departure.next;
	uint32_t block = callee ? callee->call_block : end ? stack->departure.block : CST_NO_BLOCK;
	struct cst_frame frame = stacks_frame_at(stacks, own->function, block);

	if (frame.image && end)
		frame.address = end - cst_stacks_block(stacks, block)->last_size;
	if (callee && callee->kind == FRAME_EXCEPTION && !callee->is_system_call) {
		/* The exception came between a branch out of this frame and its target. */
		const struct departure *branch = &callee->interrupted;
		struct cst_frame target;

		frame.resume_address = was_taken(branch, CST_RANGE_CALL) ? end : 0;
		frame.made_tail_call = was_taken(branch, CST_RANGE_BRANCH) &&
				       !(branch->flags & (CST_RANGE_CALL | CST_RANGE_RETURN)) &&
				       frames_locate_interrupted(stack, callee, &target);
	} else if (callee) {
		frame.resume_address = end;
		frame.made_tail_call = callee->kind == FRAME_TAIL;
	}
	return frame;
}

ssize_t cst_stacks_frames(struct cst_stacks *stacks, const struct cst_thread *thread,
			  const struct cst_frame **frames, struct cst_error **error)
{
	const struct stack *stack = &stacks->threads.items[thread->index]->stack;

	stacks->lent_frames.count = 0;
	if (!array_reserve(&stacks->lent_frames, 2 * stack->frames.count))
		return error_no_memory(error);
	for (size_t at = stack->frames.count; at--;) {
		stacks->lent_frames.items[stacks->lent_frames.count++] =
			describe(stacks, stack, at);
		if (stack->frames.items[at].kind == FRAME_EXCEPTION)
			at = list_interrupted(stacks, stack, at);
	}
	*frames = stacks->lent_frames.items;
	return stacks->lent_frames.count;
}
