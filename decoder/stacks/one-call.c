/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/one-call.h"

#include <cstrace/index.h>

#include "decoder/engine/decoder-private.h"
#include "decoder/stacks/frames.h"
#include "decoder/stacks/state.h"

DEFINE_CLEANUP(struct cst_decoder *, cst_decoder_free)
DEFINE_CLEANUP(struct cst_stacks *, cst_stacks_free)

static bool copy_stack(struct cst_stacks *to, struct stack *copy, struct cst_stacks *from,
		       struct stack *stack)
{
	struct stacks_archive out = { .stacks = from }, in = { .stacks = to };

	archive_stack(&out, stack);
	in.archive = archive_to_read(out.archive.written.items, out.archive.written.count);
	if (!out.archive.has_failed)
		archive_stack(&in, copy);
	stacks_archive_release(&out);
	return !out.archive.has_failed && !in.archive.has_failed;
}

/* The frames are in place already. The callers were found running, and the rest were called. */
static void announce(struct stack *stack, size_t callers)
{
	const struct frame *frames = stack->frames.items;

	for (size_t i = 0; i < stack->frames.count; i++)
		clock_add_at(stack->clock, i < callers ? CST_CALL_FOUND : CST_CALL_ENTER,
			     frames[i].function, i ? frames[i - 1].function : CST_NO_FUNCTION, i,
			     frames[i].call_block);
}

/* @whole has followed the whole capture up to and including the call's first record. */
static int take_over(struct cst_stacks *stacks, struct cst_stacks *whole, struct cst_error **error)
{
	const struct narrowing *narrowing = &stacks->sites.decoder->narrowing;
	const struct cst_record *first = narrowing->next;
	struct cpu_state *from = cpu_state_find(whole, first->source), *cpu;
	struct stack *stack;

	if (!from || !from->named)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "no call starts at that position");
	stacks->steady_time = from->clock.steady_time;
	stacks->steady_instructions = from->clock.steady_instructions;
	cpu = cpu_state_find(stacks, first->source);
	if (!cpu ||
	    !cpu_state_follow_context(stacks, cpu,
				      &narrowing->sources.items[first->source].context.context) ||
	    !copy_stack(stacks, stack = &cpu->thread->stack, whole, &from->named->stack))
		return error_no_memory(error);
	cpu->clock.early_cycles = stacks->call->cycles_before;
	/* The first record will be followed again, and must find the stack as it leaves it. */
	if (first->kind == CST_RECORD_RANGE) {
		stack->departure =
			(struct departure){ first->address, CST_NO_BLOCK, .kind = DEPART_RANGE };
	} else if (first->kind == CST_RECORD_EXCEPTION && stack->frames.count) {
		stack->departure = stack_top(stack)->interrupted;
		stack->frames.count--;
	}
	announce(stack, stacks->call->depth);
	return 0;
}

int one_call_start(struct cst_stacks *stacks, struct cst_error **error)
{
	struct cst_decoder_options options = { sizeof(options), 1,
					       .index = stacks->sites.decoder->index };
	CLEANUP(cst_decoder_free)
	struct cst_decoder *decoder = cst_decoder_new(stacks->capture, &options, error);
	CLEANUP(cst_stacks_free) struct cst_stacks *whole = cst_stacks_new(NULL, error);

	if (!decoder || !whole || cst_stacks_start(whole, decoder, error) < 0 ||
	    cst_stacks_seek(whole, decoder, stacks->call->begin + 1, error) < 0)
		return -1;
	return take_over(stacks, whole, error);
}

/* The return's target and the timestamp after it are past the call's end, but both are known. */
void one_call_finish(struct cst_stacks *stacks)
{
	const struct cst_call *call = stacks->call;
	struct stack *stack = &stacks->threads.items[stacks->threads.count - 1]->stack;
	uint64_t counted = 0;

	if (call->has_returned)
		frames_pop_to(stack, call->depth);
	array_for_each(cpu, &stacks->cpus)
		counted += *cpu ? (*cpu)->clock.cycles.value : 0;
	stack->clock->early_cycles = 0;
	if (call->cost.cycles)
		clock_cycles(stack->clock, call->cost.cycles - MIN(counted, call->cost.cycles));
	if (call->finish)
		clock_timestamp(stack->clock, call->finish);
}
