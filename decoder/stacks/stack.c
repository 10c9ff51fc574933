/* SPDX-License-Identifier: Apache-2.0 */
/* What calls, returns and jumps do to a stack. */
#include "decoder/stacks/frames.h"

/* Longer chains of tail calls reuse their last frame. */
enum { MAX_TAIL_CHAIN = 32 };

static void follow_call(struct stack *stack, const struct arrival *arrival)
{
	/* Code finds its own address this way, and Thumb code jumps far within a function. */
	if (holds(stack_top(stack), arrival) &&
	    (is_inside(stack, arrival) || arrival->address == stack->departure.next))
		return;
	frames_push_callee(stack, FRAME_CALLED, arrival, stack->departure.block)->return_address =
		stack->departure.next;
}

/* The frames from @start up have returned to a caller that was never seen. */
static void return_to_unknown(struct stack *stack, size_t start, const struct arrival *arrival)
{
	frames_pop_to(stack, start);
	frames_push_found(stack, start ? CST_CALL_FOUND : CST_CALL_CALLER, arrival);
}

/* The trampoline takes the place of the frames from @start up, and returns for them. */
static void return_by_trampoline(struct stack *stack, size_t start, const struct arrival *arrival)
{
	const struct frame first = stack->frames.items[start];

	frames_pop_to(stack, start);
	frames_push_callee(stack, FRAME_CALLED, arrival, first.call_block)->return_address =
		first.return_address;
}

static void follow_return(struct stack *stack, const struct arrival *arrival)
{
	size_t start = frames_chain_start(stack);
	const struct frame *first = &stack->frames.items[start];
	bool is_unknown = first->return_address == NO_ADDRESS;

	if (stack->excess) {
		stack->excess--;
		frames_pop(stack, CST_CALL_LEAVE);
		frames_push(stack, CST_CALL_FOUND, FRAME_CALLED, arrival->region, CST_NO_BLOCK);
	} else if (first->return_address == arrival->address) {
		bool is_setjmp = first->is_setjmp;

		frames_pop_to(stack, start);
		if (is_setjmp && start && stack_top(stack)->kind != FRAME_EXCEPTION)
			stack_top(stack)->landing = arrival->address;
	} else if (function_at(stack, arrival->region)->is_return_trampoline &&
		   is_entry(stack, arrival)) {
		return_by_trampoline(stack, start, arrival);
	} else if ((is_unknown && (!start || is_entry(stack, arrival))) ||
		   !frames_unwind(stack, stack->frames.count - 1, arrival)) {
		if (is_unknown)
			return_to_unknown(stack, start, arrival);
		else if (!holds(stack_top(stack), arrival))
			frames_start_afresh(stack, arrival); /* such as a switch to another stack */
	}
}

/* An interpreter's handlers jump to each other without end, and none is the caller of the next. */
static bool is_dispatch(const struct stack *stack, const struct arrival *arrival)
{
	const struct frame *top = stack_top(stack);

	return top->kind == FRAME_TAIL && function_at(stack, top->region)->is_generated &&
	       function_at(stack, arrival->region)->is_generated;
}

/* A tail call nests, as the source has it. A stub gives way to its target. */
static void follow_tail_call(struct stack *stack, const struct arrival *arrival)
{
	const struct frame *frames = stack->frames.items, *top = stack_top(stack);
	size_t start = frames_chain_start(stack), depth = stack->frames.count;
	uint64_t excess = stack->excess, return_address = top->return_address;
	uint32_t call_block = stack->departure.block;
	enum frame_kind kind = FRAME_TAIL;

	/* That leads to the dynamic linker, which only passes calls on, and may have no name. */
	if (top->is_stub && function_at(stack, top->region)->is_plt_header &&
	    has_bounds(stack, arrival))
		stack->functions->all.items[arrival->region]->public.is_stub = true;
	if (top->is_stub || depth - start >= MAX_TAIL_CHAIN || is_dispatch(stack, arrival))
		depth--;
	for (size_t at = start; at < depth; at++)
		if (frames[at].region == arrival->region)
			depth = at; /* a loop of tail calls must not grow the stack */
	if (depth < stack->frames.count) {
		kind = frames[depth].kind;
		call_block = frames[depth].call_block;
	}
	frames_pop_to(stack, depth);
	stack->excess = depth + 1 >= CST_MAX_STACK_DEPTH ? excess : 0;
	frames_push_callee(stack, kind, arrival, call_block)->return_address = return_address;
}

/* A function can jump to a part of itself that was set aside as cold, and back. */
static bool jump_back(struct stack *stack, const struct arrival *arrival)
{
	for (size_t at = frames_chain_start(stack); at < stack->frames.count; at++) {
		if (holds(&stack->frames.items[at], arrival)) {
			frames_pop_to(stack, at + 1);
			return true;
		}
	}
	return false;
}

static bool crosses_generated_code(const struct stack *stack, const struct arrival *arrival)
{
	return function_at(stack, stack_top(stack)->region)->is_generated ||
	       function_at(stack, arrival->region)->is_generated;
}

/*
 * Generated code can leave for its interpreter with a call that never returns. That shows when the
 * interpreter jumps to generated code again, and then the stack must not go on growing.
 */
static void drop_dead_calls(struct stack *stack)
{
	const struct frame *frames = stack->frames.items;
	size_t top = stack->frames.count - 1, at = top;

	while (at && top - at < MAX_TAIL_CHAIN &&
	       function_at(stack, frames[at - 1].region)->is_generated)
		at--;
	if (at && at < top && frames[at].kind == FRAME_TAIL &&
	    frames[at - 1].region == frames[top].region)
		frames_pop_to(stack, at);
}

static void follow_jump(struct stack *stack, const struct arrival *arrival)
{
	const struct frame *top = stack_top(stack);
	bool is_indirect = stack->departure.flags & CST_RANGE_INDIRECT;

	if (holds(top, arrival))
		return;
	if (is_indirect && function_at(stack, arrival->region)->is_generated) {
		drop_dead_calls(stack);
		top = stack_top(stack);
	}
	if (!top->is_stub && !is_entry(stack, arrival)) {
		if (is_indirect && top->return_address == arrival->address)
			return follow_return(stack, arrival);
		if (is_indirect ? frames_unwind(stack, stack->frames.count, arrival)
				: jump_back(stack, arrival))
			return;
		if (is_indirect && has_bounds(stack, arrival) &&
		    !crosses_generated_code(stack, arrival))
			return frames_start_afresh(stack, arrival);
	}
	follow_tail_call(stack, arrival);
}

void stack_follow_range(struct stack *stack, const struct arrival *arrival)
{
	if (was_taken(&stack->departure, CST_RANGE_CALL))
		follow_call(stack, arrival);
	else if (was_taken(&stack->departure, CST_RANGE_RETURN))
		follow_return(stack, arrival);
	else
		follow_jump(stack, arrival);
}
