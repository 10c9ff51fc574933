/* SPDX-License-Identifier: Apache-2.0 */
/* What exceptions, signals and code that the trace does not show do to a stack. */
#include "decoder/stacks/frames.h"
#include "decoder/stacks/system-calls.h"

static bool is_exception(UNUSED const struct stack *stack, const struct frame *frame,
			 UNUSED const struct arrival *arrival)
{
	return frame->kind == FRAME_EXCEPTION;
}

/* The kernel restarts a system call by returning to its instruction, of 4 bytes or 2. */
static bool resumes_at(UNUSED const struct stack *stack, const struct frame *frame,
		       const struct arrival *arrival)
{
	uint64_t back = frame->return_address - arrival->address;

	return frame->kind == FRAME_EXCEPTION &&
	       (back == 0 || (frame->is_system_call && (back == 4 || back == 2)));
}

void stack_lose_sight(struct stack *stack, const char *name)
{
	const struct departure *departure = &stack->departure;
	const struct frame *top;

	if (stack->frames.count && was_taken(departure, CST_RANGE_RETURN))
		frames_pop_to(stack, frames_chain_start(stack));
	top = stack_top(stack);
	if (top && top->kind != FRAME_UNSEEN) {
		struct frame *frame =
			frames_push(stack, CST_CALL_ENTER, FRAME_UNSEEN,
				    functions_event(stack->functions, name), departed_block(stack));

		if (was_taken(departure, CST_RANGE_CALL))
			frame->return_address = departure->next;
	}
	stack->departure = (struct departure){ .kind = DEPART_UNSEEN };
}

/* Ends the exception that interrupted @address, if there is one, with all that ran within it. */
static bool resume(struct stack *stack, uint64_t address)
{
	struct arrival arrival = { .address = address };
	size_t at = frames_search(stack, stack->frames.count, resumes_at, &arrival);

	if (at == NOT_FOUND)
		return false;
	stack->departure = stack->frames.items[at].interrupted;
	frames_pop_to(stack, at);
	return true;
}

static bool outlasts_pause(const struct stack *stack, const struct frame *frame,
			   UNUSED const struct arrival *arrival)
{
	return frame->kind == FRAME_EXCEPTION || function_at(stack, frame->function)->is_scheduler;
}

/*
 * perf stops tracing deep within a thread switch, and starts again somewhere else within it. The
 * frames beneath the scheduler's, or failing that the exception's, cannot have returned.
 */
static bool resume_in_handler(struct stack *stack, const struct arrival *arrival)
{
	size_t at = frames_search(stack, stack->frames.count, outlasts_pause, arrival);

	if (at == NOT_FOUND || !BIT(arrival->address, 63) /* user code */)
		return false;
	while (stack->frames.count > at + 1)
		frames_pop(stack, CST_CALL_ABANDON);
	frames_push_found(stack, CST_CALL_FOUND, arrival);
	return true;
}

/* Generated code was out of sight until its bytes became known, or has jumped on unseen. */
static bool carry_on_generated(struct stack *stack, const struct arrival *arrival)
{
	const struct frame *top = stack_top(stack);
	struct frame unseen;

	if (stack->frames.count < 2 || top->kind != FRAME_UNSEEN ||
	    (!function_at(stack, arrival->region)->is_generated &&
	     !function_at(stack, top[-1].region)->is_generated))
		return false;
	unseen = *top;
	frames_pop(stack, CST_CALL_LEAVE);
	if (unseen.return_address != NO_ADDRESS) {
		frames_push(stack, CST_CALL_FOUND, FRAME_CALLED, arrival->region, unseen.call_block)
			->return_address = unseen.return_address;
	} else {
		stack->departure = (struct departure){ 0, CST_NO_BLOCK, DEPART_RANGE,
						       .flags = CST_RANGE_TAKEN };
		stack_follow_range(stack, arrival);
	}
	return true;
}

/* Flow is back in sight. Only an address that the stack expects can show that it still holds. */
static void regain_sight(struct stack *stack, const struct arrival *arrival)
{
	if (is_entry(stack, arrival) && stack->frames.count)
		frames_push_callee(stack, FRAME_CALLED, arrival, CST_NO_BLOCK);
	else if (!frames_unwind(stack, stack->frames.count, arrival) &&
		 !resume_in_handler(stack, arrival) && !carry_on_generated(stack, arrival))
		frames_start_afresh(stack, arrival);
}

/* The interrupted code stays on the stack beneath the handler, and sigreturn resumes it. */
static void deliver_signal(struct stack *stack, const struct arrival *arrival)
{
	struct frame old = *stack_top(stack), *frame;

	frames_pop(stack, CST_CALL_LEAVE);
	old.function = old.region = functions_event(stack->functions, "signal");
	frame = frames_push(stack, CST_CALL_ENTER, FRAME_EXCEPTION, old.function, old.call_block);
	*frame = old;
	frames_push_callee(stack, FRAME_CALLED, arrival, CST_NO_BLOCK);
}

/* A handler that emulates an instruction returns to the one after it. */
static bool goes_on_at(const struct frame *exception, const struct arrival *arrival)
{
	return exception->return_address == NO_ADDRESS ||
	       arrival->address - exception->return_address <= 4;
}

/* In a filtered trace, an exception that interrupted code outside the filter returns there unseen.
 */
static bool returned_unseen(const struct stack *stack, const struct frame *exception)
{
	const struct cst_capture *capture = stack->clock->sink->capture;
	struct cst_frame interrupted;

	return cst_capture_is_filtered(capture) && exception->interrupted.kind == DEPART_RANGE &&
	       exception->return_address != NO_ADDRESS &&
	       (!frames_locate_interrupted(stack, exception, &interrupted) ||
		!cst_capture_covers(capture, interrupted.image, interrupted.offset));
}

static void resume_unseen(struct stack *stack)
{
	size_t at = frames_search(stack, stack->frames.count, is_exception, NULL);

	if (at == NOT_FOUND || at == 0 || !returned_unseen(stack, &stack->frames.items[at]))
		return;
	stack->departure = stack->frames.items[at].interrupted;
	stack->departure.is_broken = true;
	frames_pop_to(stack, at);
}

static bool is_probe_slot(const struct stack *stack, const struct arrival *arrival)
{
	const struct function *function = function_at(stack, arrival->region);

	return function->is_probe_slot || (function->is_generated && BIT(arrival->address, 63));
}

static bool stood_in_for(UNUSED const struct stack *stack, const struct frame *frame,
			 const struct arrival *arrival)
{
	return frame->kind == FRAME_EXCEPTION && !frame->is_system_call &&
	       frame->return_address == arrival->address - 4;
}

/*
 * A probe on a function's first instruction traps before any of the function has run, and returns
 * to the second. That ends the exception, and completes the call. Gives the arrival to go by.
 */
static struct arrival finish_probed_entry(struct stack *stack, const struct arrival *arrival)
{
	const struct arrival entry = { arrival->address - 4, arrival->offset - 4, arrival->region };
	size_t at = is_entry(stack, &entry)
			    ? frames_search(stack, stack->frames.count, stood_in_for, arrival)
			    : NOT_FOUND;

	if (at == NOT_FOUND)
		return *arrival;
	stack->departure = stack->frames.items[at].interrupted;
	frames_pop_to(stack, at);
	return entry;
}

/* After a probe within a function, the exception of its slot lies over its own. */
static size_t below_probe_slot(const struct stack *stack, size_t at)
{
	const struct frame *frames = stack->frames.items;

	return at >= 2 && frames[at - 1].kind == FRAME_FOUND &&
			       frames[at - 2].kind == FRAME_EXCEPTION &&
			       is_probe_slot(stack, &(struct arrival){ frames[at].return_address, 0,
								       frames[at - 1].region })
		       ? at - 2
		       : at;
}

/* An exception returned to somewhere other than the code that it interrupted. */
static void return_elsewhere(struct stack *stack, const struct arrival *arrival)
{
	size_t at = frames_search(stack, stack->frames.count, is_exception, arrival);
	const struct frame *frames = stack->frames.items;

	if (at != NOT_FOUND)
		at = below_probe_slot(stack, at);
	if (at == NOT_FOUND || at == 0) {
		frames_pop_to(stack, 0);
		frames_push_found(stack,
				  stack->departure.is_broken ? CST_CALL_FOUND : CST_CALL_CALLER,
				  arrival);
		return;
	}
	frames_pop_to(stack, at + 1);
	if (holds(&frames[at - 1], arrival) && goes_on_at(&frames[at], arrival))
		frames_pop_to(stack, at);
	else if (is_probe_slot(stack, arrival))
		frames_push(stack, CST_CALL_FOUND, FRAME_FOUND, arrival->region, CST_NO_BLOCK);
	else if (is_entry(stack, arrival))
		deliver_signal(stack, arrival);
	else if (stack->departure.is_broken || !frames_unwind(stack, at, arrival))
		frames_start_afresh(stack, arrival); /* only a traced handler can show a fix-up */
}

static bool has_left_exception(const struct departure *departure)
{
	return departure->kind == DEPART_EXCEPTION_RETURN ||
	       (departure->kind == DEPART_EXCEPTION && departure->is_broken);
}

/* Tracing was off. It may only have paused, or a filter may have hidden the code between. */
static bool skips_code(const struct stack *stack, const struct arrival *arrival)
{
	const struct departure *departure = &stack->departure;
	const struct frame *top = stack_top(stack);

	if (departure->kind != DEPART_RANGE || !departure->is_broken)
		return false;
	if (was_taken(departure, CST_RANGE_RETURN))
		return top->return_address != arrival->address;
	return was_taken(departure, CST_RANGE_CALL) || !holds(top, arrival) ||
	       (is_entry(stack, arrival) && departure->next != arrival->address);
}

static bool may_resume(const struct stack *stack, const struct arrival *arrival)
{
	const struct departure *departure = &stack->departure;

	return has_left_exception(departure) || departure->kind == DEPART_UNSEEN ||
	       (departure->kind == DEPART_EXCEPTION &&
		resumes_at(stack, stack_top(stack), arrival));
}

void stack_arrive(struct stack *stack, const struct arrival *arrival)
{
	const struct departure *departure = &stack->departure;
	struct arrival probed;

	while (stack->frames.count && may_resume(stack, arrival) && resume(stack, arrival->address))
		continue;
	if (has_left_exception(departure)) {
		probed = finish_probed_entry(stack, arrival);
		arrival = &probed;
	}
	if (departure->is_broken && has_left_exception(departure))
		resume_unseen(stack);
	if (stack->frames.count && skips_code(stack, arrival))
		stack_lose_sight(stack, "untraced");

	if (!stack->frames.count || departure->kind <= DEPART_LOST)
		frames_start_afresh(stack, arrival);
	else if (departure->kind == DEPART_RANGE)
		stack_follow_range(stack, arrival);
	else if (has_left_exception(departure))
		return_elsewhere(stack, arrival);
	else if (departure->kind == DEPART_EXCEPTION)
		frames_push_callee(stack, FRAME_CALLED, arrival, CST_NO_BLOCK);
	else
		regain_sight(stack, arrival);

	/* One address can hold other code by now, and an exception can have been the base. */
	if (!stack->frames.count || !holds(stack_top(stack), arrival))
		frames_start_afresh(stack, arrival);
}

/* An exception came before the last one's return had reached any code. */
static void chain_exception(struct stack *stack, uint64_t address)
{
	size_t at;

	if (address != NO_ADDRESS && resume(stack, address))
		return;
	at = frames_search(stack, stack->frames.count, is_exception, NULL);
	if (at == NOT_FOUND || at == 0) {
		frames_pop_to(stack, 0);
		stack_abandon(stack);
	} else if (address == NO_ADDRESS ||
		   has_left_exception(&stack->frames.items[at].interrupted)) {
		stack->departure = stack->frames.items[at].interrupted;
		frames_pop_to(stack, at);
	} else {
		frames_pop_to(stack,
			      at + 1); /* such as a fault on a signal handler's first instruction */
	}
}

static const char *name_of(const struct stack *stack, const struct cst_exception *exception)
{
	const struct cst_block *blocks[SYSTEM_CALL_BLOCKS];
	uint32_t block = departed_block(stack);
	size_t count = 0, depth = stack->frames.count;

	if (!exception->is_call)
		return exception->name;
	while (block != CST_NO_BLOCK && count < SYSTEM_CALL_BLOCKS) {
		const struct frame *frame = depth ? &stack->frames.items[--depth] : NULL;

		blocks[count++] = cst_decoder_block(stack->clock->sink->decoder, block);
		block = frame && frame->kind != FRAME_EXCEPTION ? frame->call_block : CST_NO_BLOCK;
	}
	return system_call_name(blocks, count);
}

void stack_take_exception(struct stack *stack, const struct cst_exception *exception)
{
	uint64_t address = exception->has_return_address ? exception->return_address : NO_ADDRESS;
	uint32_t function = functions_event(stack->functions, name_of(stack, exception));
	struct frame *frame;

	if (has_left_exception(&stack->departure))
		chain_exception(stack, address);
	if (function)
		stack->functions->all.items[function]->public.is_interrupt = !exception->is_call;
	frame = frames_push(stack, CST_CALL_ENTER, FRAME_EXCEPTION, function,
			    departed_block(stack));
	frame->return_address = address;
	frame->is_system_call = exception->is_call;
	frame->interrupted = stack->departure;
	stack->departure = (struct departure){ .kind = DEPART_EXCEPTION };
}
