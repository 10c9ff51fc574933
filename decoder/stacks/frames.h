/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that the rules of stack.c and stack-breaks.c are made of. */
#pragma once

#include "decoder/stacks/stack.h"

#define NOT_FOUND SIZE_MAX

static inline const struct function *function_at(const struct stack *stack, uint32_t number)
{
	return stack->functions->all.items[number];
}

static inline bool has_bounds(const struct stack *stack, const struct arrival *arrival)
{
	return function_at(stack, arrival->region)->public.kind == CST_FUNCTION_BOUNDED;
}

static inline bool is_entry(const struct stack *stack, const struct arrival *arrival)
{
	return has_bounds(stack, arrival) &&
	       function_at(stack, arrival->region)->public.offset == arrival->offset;
}

static inline bool is_inside(const struct stack *stack, const struct arrival *arrival)
{
	return has_bounds(stack, arrival) && !is_entry(stack, arrival);
}

static inline bool was_taken(const struct departure *departure, enum cst_range_flag flag)
{
	return departure->kind == DEPART_RANGE && (departure->flags & CST_RANGE_TAKEN) &&
	       (departure->flags & flag);
}

static inline bool holds(const struct frame *frame, const struct arrival *arrival)
{
	return frame->region == arrival->region;
}

static inline void frames_pop(struct stack *stack, enum cst_call_event_kind kind)
{
	const struct call_sink *sink = stack->clock->sink;
	uint32_t function = stack_running(stack);

	clock_add(stack->clock, kind, function, function, --stack->frames.count);
	if (UNLIKELY(function_at(stack, function)->is_watched))
		clock_note(stack->clock,
			   kind == CST_CALL_ABANDON ? stack->reached
						    : call_sink_position(sink, sink->record),
			   false);
}

static inline void frames_pop_to(struct stack *stack, size_t depth)
{
	while (stack->frames.count > depth) {
		frames_pop(stack, CST_CALL_LEAVE);
		stack->excess = 0;
	}
}

/* The frame that the top one's tail calls began in. */
static inline size_t frames_chain_start(const struct stack *stack)
{
	size_t at = stack->frames.count - 1;

	while (at && stack->frames.items[at].kind == FRAME_TAIL)
		at--;
	return at;
}

/* Gives the new frame, which has no return address yet; when memory runs out, a spare one. */
struct frame *frames_push(struct stack *stack, enum cst_call_event_kind event, enum frame_kind kind,
			  uint32_t function, uint32_t call_block);
/* The same for a call to @arrival. Without symbols, the target names the function. */
struct frame *frames_push_callee(struct stack *stack, enum frame_kind kind,
				 const struct arrival *arrival, uint32_t call_block);
/* The same for a function whose call was not seen, unless @arrival is its start. */
void frames_push_found(struct stack *stack, enum cst_call_event_kind event,
		       const struct arrival *arrival);
void frames_start_afresh(struct stack *stack, const struct arrival *arrival);

/* What the top frame ran last, or CST_NO_BLOCK. */
static inline uint32_t departed_block(const struct stack *stack)
{
	return stack->departure.kind == DEPART_RANGE ? stack->departure.block : CST_NO_BLOCK;
}

typedef bool frame_test(const struct stack *stack, const struct frame *frame,
			const struct arrival *arrival);
/* The innermost frame beneath @depth that passes, or NOT_FOUND. */
size_t frames_search(struct stack *stack, size_t depth, frame_test *test,
		     const struct arrival *arrival);
/* Follows a late return, a longjmp() or a thrown exception to a frame beneath @depth. */
bool frames_unwind(struct stack *stack, size_t depth, const struct arrival *arrival);

/* The instruction that an @exception frame will return to, if it lies by the code that ran before.
 */
bool frames_locate_interrupted(const struct stack *stack, const struct frame *exception,
			       struct cst_frame *place);

/* The rules of stack.c, for an arrival straight from another range. */
void stack_follow_range(struct stack *stack, const struct arrival *arrival);
