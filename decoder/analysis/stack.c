/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/stack.h"

/* Longer chains of tail calls reuse their last frame. */
enum { MAX_TAIL_CHAIN = 32 };
/* Hostile flow must not make every branch search a deep stack. */
enum { MAX_SEARCH_DEBT = 4 * MAX_STACK_DEPTH, SEARCH_ALLOWANCE = 256 };
#define NOT_FOUND SIZE_MAX

static const struct function *function_at(const struct stack *stack, uint32_t number)
{
	return &stack->functions->all.items[number];
}

static bool has_bounds(const struct stack *stack, const struct arrival *arrival)
{
	return function_at(stack, arrival->region)->kind == FUNCTION_BOUNDED;
}

static bool is_entry(const struct stack *stack, const struct arrival *arrival)
{
	return has_bounds(stack, arrival) &&
	       function_at(stack, arrival->region)->offset == arrival->offset;
}

static bool is_inside(const struct stack *stack, const struct arrival *arrival)
{
	return has_bounds(stack, arrival) && !is_entry(stack, arrival);
}

static bool was_taken(const struct departure *departure, enum cst_range_flag flag)
{
	return departure->kind == DEPART_RANGE && (departure->flags & CST_RANGE_TAKEN) &&
	       (departure->flags & flag);
}

static void pop(struct stack *stack, enum call_event_kind kind)
{
	uint32_t function = stack_running(stack);

	clock_add(stack->clock, kind, function, function, --stack->frames.count);
}

static void pop_to(struct stack *stack, size_t depth)
{
	while (stack->frames.count > depth) {
		pop(stack, CALL_LEAVE);
		stack->excess = 0;
	}
}

static void push(struct stack *stack, enum call_event_kind event, struct frame frame)
{
	if (stack->frames.count == MAX_STACK_DEPTH) {
		stack->excess += frame.kind == FRAME_CALLED;
		pop(stack, CALL_LEAVE);
	}
	if (frame.function == NO_FUNCTION || !array_reserve(&stack->frames, 1)) {
		call_sink_fail(stack->clock->sink);
		return;
	}
	clock_add_at(stack->clock, event, frame.function, stack_running(stack), stack->frames.count,
		     frame.call_block);
	stack->frames.items[stack->frames.count++] = frame;
}

static struct frame frame_for(const struct stack *stack, enum frame_kind kind, uint32_t function,
			      uint64_t return_address)
{
	return (struct frame){
		.return_address = return_address,
		.function = function,
		.region = function,
		.call_block =
			stack->departure.kind == DEPART_RANGE ? stack->departure.block : NO_BLOCK,
		.kind = kind,
		.is_stub = function && function_at(stack, function)->is_stub,
	};
}

/* The frame that a call to @arrival makes. Without symbols, the target names the function. */
static struct frame callee_frame(struct stack *stack, enum frame_kind kind,
				 const struct arrival *arrival, uint64_t return_address)
{
	struct frame frame = frame_for(stack, kind, arrival->region, return_address);

	if (!has_bounds(stack, arrival))
		frame.function =
			functions_called(stack->functions, arrival->region, arrival->offset);
	return frame;
}

static void push_found(struct stack *stack, enum call_event_kind event,
		       const struct arrival *arrival)
{
	struct frame frame = frame_for(stack, FRAME_FOUND, arrival->region, NO_ADDRESS);

	frame.call_block = NO_BLOCK;
	push(stack, is_entry(stack, arrival) ? CALL_ENTER : event, frame);
}

void stack_abandon(struct stack *stack)
{
	while (stack->frames.count)
		pop(stack, CALL_ABANDON);
	stack->excess = 0;
	stack->departure = (struct departure){ .kind = DEPART_LOST };
}

static void start_afresh(struct stack *stack, const struct arrival *arrival)
{
	bool is_lost = stack->departure.kind == DEPART_LOST;

	stack_abandon(stack);
	if (is_lost) /* a loop can lead to a function's first instruction too */
		push(stack, CALL_FOUND, frame_for(stack, FRAME_FOUND, arrival->region, NO_ADDRESS));
	else
		push_found(stack, CALL_FOUND, arrival);
}

/* The frame that the top one's tail calls began in. */
static size_t chain_start(const struct stack *stack)
{
	size_t at = stack->frames.count - 1;

	while (at && stack->frames.items[at].kind == FRAME_TAIL)
		at--;
	return at;
}

typedef bool frame_test(const struct frame *frame, const struct arrival *arrival);

/* The innermost frame beneath @depth that passes. */
static ALWAYS_INLINE size_t search(struct stack *stack, size_t depth, frame_test *test,
				   const struct arrival *arrival)
{
	size_t reach = stack->search_debt < MAX_SEARCH_DEBT ? depth : MIN(depth, SEARCH_ALLOWANCE);

	stack->search_debt -= MIN(stack->search_debt, 2 * SEARCH_ALLOWANCE);
	for (size_t at = depth; at-- > depth - reach;)
		if (test(&stack->frames.items[at], arrival))
			return at;
	stack->search_debt += reach;
	return NOT_FOUND;
}

static bool returns_to(const struct frame *frame, const struct arrival *arrival)
{
	return frame->return_address == arrival->address && frame->kind != FRAME_TAIL &&
	       frame->kind != FRAME_EXCEPTION;
}

static bool lands_at(const struct frame *frame, const struct arrival *arrival)
{
	return frame->region == arrival->region && frame->landing == arrival->address;
}

static bool holds(const struct frame *frame, const struct arrival *arrival)
{
	return frame->region == arrival->region;
}

static bool is_exception(const struct frame *frame, UNUSED const struct arrival *arrival)
{
	return frame->kind == FRAME_EXCEPTION;
}

/* The kernel restarts a system call by returning to its instruction, of 4 bytes or 2. */
static bool resumes_at(const struct frame *frame, const struct arrival *arrival)
{
	uint64_t back = frame->return_address - arrival->address;

	return frame->kind == FRAME_EXCEPTION &&
	       (back == 0 || (frame->is_system_call && (back == 4 || back == 2)));
}

/* Follows a late return, a longjmp() or a thrown exception to a frame beneath @depth. */
static bool unwind(struct stack *stack, size_t depth, const struct arrival *arrival)
{
	size_t at = search(stack, depth, lands_at, arrival);

	if (at == NOT_FOUND) {
		at = search(stack, stack->frames.count, returns_to, arrival);
		if (at != NOT_FOUND) {
			pop_to(stack, at);
			return true;
		}
		if (!is_inside(stack, arrival))
			return false;
		at = search(stack, depth, holds, arrival);
	}
	if (at != NOT_FOUND)
		pop_to(stack, at + 1);
	return at != NOT_FOUND;
}

static void follow_call(struct stack *stack, const struct arrival *arrival)
{
	/* Code finds its own address this way, and Thumb code jumps far within a function. */
	if (is_inside(stack, arrival)
		    ? holds(stack_top(stack), arrival)
		    : arrival->address == stack->departure.next && holds(stack_top(stack), arrival))
		return;
	push(stack, CALL_ENTER, callee_frame(stack, FRAME_CALLED, arrival, stack->departure.next));
}

/* The frames from @start up have returned to a caller that was never seen. */
static void return_to_unknown(struct stack *stack, size_t start, const struct arrival *arrival)
{
	pop_to(stack, start);
	push_found(stack, start ? CALL_FOUND : CALL_CALLER, arrival);
}

static void follow_return(struct stack *stack, const struct arrival *arrival)
{
	size_t start = chain_start(stack);
	const struct frame *first = &stack->frames.items[start];
	bool is_setjmp = function_at(stack, stack_running(stack))->is_setjmp;

	if (stack->excess) {
		stack->excess--;
		pop(stack, CALL_LEAVE);
		push(stack, CALL_FOUND,
		     frame_for(stack, FRAME_CALLED, arrival->region, NO_ADDRESS));
	} else if (first->return_address == arrival->address) {
		pop_to(stack, start);
		if (is_setjmp && start && stack_top(stack)->kind != FRAME_EXCEPTION)
			stack_top(stack)->landing = arrival->address;
	} else if (first->return_address == NO_ADDRESS && (!start || is_entry(stack, arrival))) {
		return_to_unknown(stack, start, arrival);
	} else if (unwind(stack, stack->frames.count - 1, arrival)) {
		return;
	} else if (first->return_address == NO_ADDRESS) {
		return_to_unknown(stack, start, arrival);
	} else if (!holds(stack_top(stack), arrival)) {
		start_afresh(stack, arrival); /* such as a switch to another stack */
	}
}

/* A tail call nests, as the source has it. A stub gives way to its target. */
static void follow_tail_call(struct stack *stack, const struct arrival *arrival)
{
	const struct frame *top = stack_top(stack);
	struct frame frame = callee_frame(stack, FRAME_TAIL, arrival, top->return_address);
	size_t start = chain_start(stack), depth = stack->frames.count;
	uint64_t excess = stack->excess;

	if (top->is_stub || depth - start >= MAX_TAIL_CHAIN)
		depth--;
	/* What follows the PLT's own header is the dynamic linker, which only passes calls on. */
	if (top->is_stub && !has_bounds(stack, arrival) &&
	    function_at(stack, top->region)->image == function_at(stack, arrival->region)->image) {
		stack_top(stack)->region = arrival->region;
		return;
	}
	frame.is_stub |= top->is_stub && top->region != top->function;
	for (size_t at = start; at < depth; at++)
		if (stack->frames.items[at].function == frame.function)
			depth = at; /* a loop of tail calls must not grow the stack */
	if (depth < stack->frames.count) {
		frame.kind = stack->frames.items[depth].kind;
		frame.call_block = stack->frames.items[depth].call_block;
	}
	pop_to(stack, depth);
	stack->excess = excess;
	push(stack, is_inside(stack, arrival) ? CALL_FOUND : CALL_ENTER, frame);
}

static void follow_jump(struct stack *stack, const struct arrival *arrival)
{
	const struct frame *top = stack_top(stack);
	bool is_indirect = stack->departure.flags & CST_RANGE_INDIRECT;

	if (holds(top, arrival))
		return;
	if (top->is_stub || is_entry(stack, arrival)) {
		follow_tail_call(stack, arrival);
	} else if (!is_indirect) {
		for (size_t at = chain_start(stack); at < stack->frames.count; at++)
			if (holds(&stack->frames.items[at], arrival))
				return pop_to(stack,
					      at + 1); /* back from a part set aside as cold */
		follow_tail_call(stack, arrival);
	} else if (top->return_address == arrival->address) {
		follow_return(stack, arrival);
	} else if (!unwind(stack, stack->frames.count, arrival)) {
		if (has_bounds(stack, arrival))
			start_afresh(stack, arrival);
		else
			follow_tail_call(stack, arrival);
	}
}

void stack_lose_sight(struct stack *stack, const char *name)
{
	const struct departure *departure = &stack->departure;
	const struct frame *top;

	if (stack->frames.count && was_taken(departure, CST_RANGE_RETURN))
		pop_to(stack, chain_start(stack));
	top = stack_top(stack);
	if (top && top->kind != FRAME_UNSEEN) {
		struct frame frame = frame_for(stack, FRAME_UNSEEN,
					       functions_event(stack->functions, name), NO_ADDRESS);

		if (was_taken(departure, CST_RANGE_CALL))
			frame.return_address = departure->next;
		push(stack, CALL_ENTER, frame);
	}
	stack->departure = (struct departure){ .kind = DEPART_UNSEEN };
}

/* Ends the exception that interrupted @address, if there is one, with all that ran within it. */
static bool resume(struct stack *stack, uint64_t address)
{
	struct arrival arrival = { .address = address };
	size_t at = search(stack, stack->frames.count, resumes_at, &arrival);

	if (at == NOT_FOUND)
		return false;
	stack->departure = stack->frames.items[at].interrupted;
	pop_to(stack, at);
	return true;
}

/* Flow is back in sight. Only an address that the stack expects can show that it still holds. */
static void regain_sight(struct stack *stack, const struct arrival *arrival)
{
	if (is_entry(stack, arrival) && stack->frames.count)
		push(stack, CALL_ENTER, callee_frame(stack, FRAME_CALLED, arrival, NO_ADDRESS));
	else if (!unwind(stack, stack->frames.count, arrival))
		start_afresh(stack, arrival);
}

/* The interrupted code stays on the stack beneath the handler, and sigreturn resumes it. */
static void deliver_signal(struct stack *stack, const struct arrival *arrival)
{
	struct frame frame = *stack_top(stack);

	pop(stack, CALL_LEAVE);
	frame.function = frame.region = functions_event(stack->functions, "signal");
	push(stack, CALL_ENTER, frame);
	push(stack, CALL_ENTER, callee_frame(stack, FRAME_CALLED, arrival, NO_ADDRESS));
}

/* An exception returned to somewhere other than the code that it interrupted. */
static void return_elsewhere(struct stack *stack, const struct arrival *arrival)
{
	size_t at = search(stack, stack->frames.count, is_exception, arrival);
	const struct frame *frames = stack->frames.items;

	if (at == NOT_FOUND || at == 0) {
		pop_to(stack, 0);
		push_found(stack, stack->departure.is_broken ? CALL_FOUND : CALL_CALLER, arrival);
		return;
	}
	pop_to(stack, at + 1);
	if (holds(&frames[at - 1], arrival) &&
	    (is_inside(stack, arrival) || frames[at].return_address == NO_ADDRESS))
		pop_to(stack, at); /* a fault that was fixed up, or an emulated instruction */
	else if (!is_inside(stack, arrival))
		deliver_signal(stack, arrival);
	else if (!unwind(stack, at, arrival))
		start_afresh(stack, arrival);
}

static bool has_left_exception(const struct departure *departure)
{
	return departure->kind == DEPART_EXCEPTION_RETURN ||
	       (departure->kind == DEPART_EXCEPTION && departure->is_broken);
}

static void follow_range(struct stack *stack, const struct arrival *arrival)
{
	if (was_taken(&stack->departure, CST_RANGE_CALL))
		follow_call(stack, arrival);
	else if (was_taken(&stack->departure, CST_RANGE_RETURN))
		follow_return(stack, arrival);
	else
		follow_jump(stack, arrival);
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
	       (departure->kind == DEPART_EXCEPTION && resumes_at(stack_top(stack), arrival));
}

void stack_arrive(struct stack *stack, const struct arrival *arrival)
{
	const struct departure *departure = &stack->departure;

	while (stack->frames.count && may_resume(stack, arrival) && resume(stack, arrival->address))
		continue;
	if (stack->frames.count && skips_code(stack, arrival))
		stack_lose_sight(stack, "untraced");

	if (!stack->frames.count || departure->kind <= DEPART_LOST)
		start_afresh(stack, arrival);
	else if (departure->kind == DEPART_RANGE)
		follow_range(stack, arrival);
	else if (has_left_exception(departure))
		return_elsewhere(stack, arrival);
	else if (departure->kind == DEPART_EXCEPTION)
		push(stack, CALL_ENTER, callee_frame(stack, FRAME_CALLED, arrival, NO_ADDRESS));
	else
		regain_sight(stack, arrival);

	/* One address can hold other code by now, and an exception can have been the base. */
	if (!stack->frames.count || !holds(stack_top(stack), arrival))
		start_afresh(stack, arrival);
}

/* An exception came before the last one's return had reached any code. */
static void chain_exception(struct stack *stack, uint64_t address)
{
	size_t at;

	if (address != NO_ADDRESS && resume(stack, address))
		return;
	at = search(stack, stack->frames.count, is_exception, NULL);
	if (at == NOT_FOUND || at == 0) {
		pop_to(stack, 0);
		stack_abandon(stack);
	} else if (address == NO_ADDRESS ||
		   has_left_exception(&stack->frames.items[at].interrupted)) {
		stack->departure = stack->frames.items[at].interrupted;
		pop_to(stack, at);
	} else {
		pop_to(stack, at + 1); /* such as a fault on a signal handler's first instruction */
	}
}

void stack_take_exception(struct stack *stack, const struct cst_exception *exception)
{
	uint64_t address = exception->has_return_address ? exception->return_address : NO_ADDRESS;
	uint32_t function =
		functions_event(stack->functions, exception->is_call ? "syscall" : exception->name);
	struct frame frame;

	if (has_left_exception(&stack->departure))
		chain_exception(stack, address);
	frame = frame_for(stack, FRAME_EXCEPTION, function, address);
	if (function)
		stack->functions->all.items[function].is_interrupt = !exception->is_call;
	frame.is_system_call = exception->is_call;
	frame.interrupted = stack->departure;
	push(stack, CALL_ENTER, frame);
	stack->departure = (struct departure){ .kind = DEPART_EXCEPTION };
}
