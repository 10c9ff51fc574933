/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/last-stacks.h"

#include "decoder/output/listing/format.h"

int last_stacks_start(struct last_stacks *last, const struct excerpt *excerpt,
		      const struct cst_decoder *decoder, struct cst_error **error)
{
	array_for_each(source, &excerpt->sources)
		if (!array_append(&last->sources, (struct last_stack){ .left = source->end }))
			return error_no_memory(error);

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

/* Leaves out the @hidden innermost frames. */
static int keep(struct last_stacks *last, size_t source, size_t hidden, struct cst_error **error)
{
	struct last_stack *stack = &last->sources.items[source];
	const struct cst_frame *frames;
	ssize_t count;

	stack->thread = cst_stacks_thread_on(last->stacks, source);
	if (!stack->thread)
		return 0;

	count = cst_stacks_frames(last->stacks, stack->thread, &frames, error);
	stack->frames.count = 0;
	for (ssize_t i = hidden; i < count; i++)
		if (!array_append(&stack->frames, frames[i]))
			return error_no_memory(error);
	return (int)MIN(count, 0);
}

/* As in a debugger, the innermost frame is at the instruction that faulted, which never ran. */
static int take_after_end(struct last_stacks *last, const struct cst_record *record,
			  struct cst_error **error)
{
	struct last_stack *stack = &last->sources.items[record->source];

	stack->awaits_fault = record_is_time(record);
	return cst_stacks_feed(last->stacks, record, 1, error)
		       ?: record_is_interruption(record) ? keep(last, record->source, 1, error)
							 : 0;
}

/* The thread's stack is stale on any source but the one where it ran last. */
static void drop_stale(struct last_stacks *last, const struct last_stack *newest)
{
	array_for_each(stack, &last->sources)
		if (stack != newest && stack->thread == newest->thread)
			stack->frames.count = 0;
}

int last_stacks_feed(struct last_stacks *last, const struct cst_record *records, size_t count,
		     struct cst_error **error)
{
	struct last_stack *stack = &last->sources.items[records->source];
	size_t done = stack->left <= count ? stack->left : 0;

	stack->left -= MIN(stack->left, count);
	if (done) {
		if (cst_stacks_feed(last->stacks, records, done, error) < 0 ||
		    keep(last, records->source, 0, error) < 0)
			return -1;
		drop_stale(last, stack);
		stack->awaits_fault = true;
	}
	for (; done < count && stack->awaits_fault; done++)
		if (take_after_end(last, &records[done], error) < 0)
			return -1;
	return cst_stacks_feed(last->stacks, records + done, count - done, error);
}
