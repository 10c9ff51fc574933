/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/frames.h"

#include <cstrace/instruction.h>

/* Hostile flow must not make every branch search a deep stack. */
enum { MAX_SEARCH_DEBT = 4 * CST_MAX_STACK_DEPTH, SEARCH_ALLOWANCE = 256 };

static void note_call(struct stack *stack)
{
	const struct call_sink *sink = stack->clock->sink;

	stack_top(stack)->needs_care = stack->frames.items[frames_chain_start(stack)].needs_care =
		true;
	clock_note(stack->clock, call_sink_position(sink, sink->record), true);
}

struct frame *frames_push(struct stack *stack, enum cst_call_event_kind event, enum frame_kind kind,
			  uint32_t function, uint32_t call_block)
{
	struct frame *frame;

	if (stack->frames.count == CST_MAX_STACK_DEPTH) {
		stack->excess += kind == FRAME_CALLED;
		frames_pop(stack, CST_CALL_LEAVE);
	}
	if (function == CST_NO_FUNCTION || !array_reserve(&stack->frames, 1)) {
		call_sink_fail(stack->clock->sink);
		return &stack->spare;
	}
	clock_add_at(stack->clock, event, function, stack_running(stack), stack->frames.count,
		     call_block);
	frame = &stack->frames.items[stack->frames.count++];
	frame_init(frame, kind, function, call_block, function_at(stack, function)->public.is_stub);
	frame->is_setjmp = frame->needs_care = function_at(stack, function)->is_setjmp;
	if (event == CST_CALL_ENTER && function_at(stack, function)->is_watched)
		note_call(stack);
	return frame;
}

struct frame *frames_push_callee(struct stack *stack, enum frame_kind kind,
				 const struct arrival *arrival, uint32_t call_block)
{
	uint32_t function =
		has_bounds(stack, arrival)
			? arrival->region
			: functions_called(stack->functions, arrival->region, arrival->offset);
	bool is_call = kind == FRAME_CALLED || !is_inside(stack, arrival);
	struct frame *frame = frames_push(stack, is_call ? CST_CALL_ENTER : CST_CALL_FOUND, kind,
					  function, call_block);

	frame->region = arrival->region;
	return frame;
}

void frames_push_found(struct stack *stack, enum cst_call_event_kind event,
		       const struct arrival *arrival)
{
	frames_push(stack, is_entry(stack, arrival) ? CST_CALL_ENTER : event, FRAME_FOUND,
		    arrival->region, CST_NO_BLOCK);
}

void stack_abandon(struct stack *stack)
{
	while (stack->frames.count)
		frames_pop(stack, CST_CALL_ABANDON);
	stack->excess = 0;
	stack->departure = (struct departure){ .kind = DEPART_LOST };
}

void frames_start_afresh(struct stack *stack, const struct arrival *arrival)
{
	bool is_lost = stack->departure.kind == DEPART_LOST;

	stack_abandon(stack);
	if (is_lost) /* a loop can lead to a function's first instruction too */
		frames_push(stack, CST_CALL_FOUND, FRAME_FOUND, arrival->region, CST_NO_BLOCK);
	else
		frames_push_found(stack, CST_CALL_FOUND, arrival);
}

size_t frames_search(struct stack *stack, size_t depth, frame_test *test,
		     const struct arrival *arrival)
{
	size_t reach = stack->search_debt < MAX_SEARCH_DEBT ? depth : MIN(depth, SEARCH_ALLOWANCE);

	stack->search_debt -= MIN(stack->search_debt, 2 * (uint64_t)SEARCH_ALLOWANCE);
	for (size_t at = depth; at-- > depth - reach;)
		if (test(stack, &stack->frames.items[at], arrival))
			return at;
	stack->search_debt += reach;
	return NOT_FOUND;
}

static bool returns_to(UNUSED const struct stack *stack, const struct frame *frame,
		       const struct arrival *arrival)
{
	return frame->return_address == arrival->address && frame->kind != FRAME_TAIL &&
	       frame->kind != FRAME_EXCEPTION;
}

/* In a recursion, only one of a function's frames has set this jump or awaits this exception. */
static bool lands_at(const struct stack *stack, const struct frame *frame,
		     const struct arrival *arrival)
{
	const struct function *function = function_at(stack, arrival->region);
	uint64_t call;

	if (!holds(frame, arrival))
		return false;
	if (frame->landing == arrival->address)
		return true;
	if (frame == stack_top(stack) || frame[1].kind != FRAME_CALLED || !function->public.image)
		return false;
	call = arrival->offset + (frame[1].return_address - 1 - arrival->address);
	return unwind_index_lands(
		&stack->functions->registry->images.items[function->public.image_index]
			 .unwind_index,
		call, arrival->offset);
}

static bool runs_at(UNUSED const struct stack *stack, const struct frame *frame,
		    const struct arrival *arrival)
{
	return holds(frame, arrival);
}

bool frames_unwind(struct stack *stack, size_t depth, const struct arrival *arrival)
{
	size_t at = frames_search(stack, depth, lands_at, arrival);

	if (at == NOT_FOUND) {
		at = frames_search(stack, stack->frames.count, returns_to, arrival);
		if (at != NOT_FOUND) {
			frames_pop_to(stack, at);
			return true;
		}
		if (!is_inside(stack, arrival))
			return false;
		at = frames_search(stack, depth, runs_at, arrival);
	}
	if (at != NOT_FOUND)
		frames_pop_to(stack, at + 1);
	return at != NOT_FOUND;
}

bool frames_locate_interrupted(const struct stack *stack, const struct frame *exception,
			       struct cst_frame *place)
{
	const struct departure *departure = &exception->interrupted;
	const struct cst_block *block;

	if (departure->kind != DEPART_RANGE || departure->block == CST_NO_BLOCK ||
	    exception->return_address == NO_ADDRESS)
		return false;
	block = cst_decoder_block(stack->clock->sink->decoder, departure->block);
	place->image = block->image;
	return cst_block_locate(block, departure->next - block->size, exception->return_address,
				&place->offset);
}
