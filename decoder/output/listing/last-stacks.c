/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/last-stacks.h"

#include "decoder/output/listing/format.h"

int last_stacks_start(struct last_stacks *last, const struct excerpt *excerpt,
		      const struct cst_decoder *decoder, struct cst_error **error)
{
	array_for_each(source, &excerpt->sources)
		if (!array_append(&last->sources, (struct last_stack){ .left = source->end }))
			return error_no_memory(error);
	last->decoder = decoder;
	last->stacks = cst_stacks_new(NULL, error);
	return last->stacks ? cst_stacks_start(last->stacks, decoder, error) : -1;
}

void last_stacks_release(struct last_stacks *last)
{
	array_for_each(stack, &last->sources)
		array_free(&stack->frames);
	array_free(&last->sources);
	cst_stacks_free(TAKE(last->stacks));
}

static int keep(struct last_stacks *last, const struct cst_record *range, struct cst_error **error)
{
	struct last_stack *stack = &last->sources.items[range->source];
	const struct cst_thread *thread = cst_stacks_thread_on(last->stacks, range->source);
	struct cst_frame frame;

	stack->range = *range;
	stack->may_have_moved = thread && thread->tid > 0;
	while (cst_stacks_frame(last->stacks, thread, stack->frames.count, &frame)) {
		struct printed_frame printed = { frame.image, frame.offset, frame.function->name };

		if (!frame.image) {
			printed.image = frame.function->image;
			printed.offset = frame.function->offset;
		}
		if (!array_append(&stack->frames, printed))
			return error_no_memory(error);
	}
	return array_reserve(&stack->frames, 1) ? 0 : error_no_memory(error);
}

/* As in a debugger, the innermost frame is at the instruction that faulted, which never ran. */
static void move_to_fault(const struct last_stacks *last, struct last_stack *stack,
			  uint64_t address)
{
	const struct cst_block *block = cst_decoder_block(last->decoder, stack->range.block);
	unsigned int flags = stack->range.flags & CST_RANGE_TAKEN ? stack->range.flags : 0;
	struct printed_frame *frames = stack->frames.items, top = { .image = block->image };

	if (!stack->frames.count ||
	    !block_locate(block, stack->range.address, address, &top.offset))
		return;
	if (flags & CST_RANGE_CALL)
		memmove(frames + 1, frames, stack->frames.count++ * sizeof(*frames));
	else if (flags & CST_RANGE_RETURN && stack->frames.count > 1)
		memmove(frames, frames + 1, --stack->frames.count * sizeof(*frames));
	frames[0] = top;
}

int last_stacks_feed(struct last_stacks *last, const struct cst_record *records, size_t count,
		     struct cst_error **error)
{
	struct last_stack *stack = &last->sources.items[records->source];
	size_t before = stack->left <= count ? stack->left : 0;

	stack->left -= MIN(stack->left, count);
	if (before && (cst_stacks_feed(last->stacks, records, before, error) < 0 ||
		       keep(last, &records[before - 1], error) < 0))
		return -1;
	for (size_t i = before; i < count && stack->range.instruction_count; i++) {
		if (record_is_interruption(&records[i]))
			move_to_fault(last, stack, records[i].event->exception.return_address);
		if (!record_is_time(&records[i]))
			stack->range.instruction_count = 0;
	}
	if (before == count)
		return 0;
	return cst_stacks_feed(last->stacks, records + before, count - before, error);
}
