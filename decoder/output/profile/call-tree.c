/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/call-tree.h"

#include "decoder/analysis/pauses.h"
#include "decoder/output/profile/call-tree-lines.h"

enum function_mark { MARK_KNOWN = 1, MARK_WANTED = 2, MARK_HIDDEN = 4 };

struct tree_frame {
	uint32_t function;
	bool is_found; /* its call was not seen */
	uint64_t id;
	struct cst_cost start;
	uint64_t wall;
};

struct late_caller {
	uint64_t generation;
	uint32_t function;
};

struct call_tree_thread {
	ARRAY(struct late_caller) callers; /* in each generation, the innermost first */
	size_t next_caller;
	uint64_t generation; /* how often its stack has begun anew */
	uint64_t first_wall;
	struct pause_cursor pauses;
	ARRAY(struct tree_frame) frames;
	size_t opened; /* the frames beneath this are dealt with: hidden, or written with a brace */
	size_t hidden; /* the frames beneath the wanted function */
	size_t visible; /* the frames from here up are too deep, or within a hidden function */
	bool is_in_function;
};

static struct call_tree_thread *thread_of(struct call_tree *tree,
					  const struct cst_call_batch *batch)
{
	uint32_t index = batch->thread->index - tree->first_thread;

	return array_extend_to(&tree->threads, index + 1) ? &tree->threads.items[index] : NULL;
}

static int preview(struct call_tree_thread *thread, const struct cst_call_batch *batch,
		   struct cst_error **error)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];

		thread->first_wall = thread->first_wall ?: cst_call_batch_wall(batch, i);
		thread->generation += cst_call_event_starts_stack(event);
		if (event->kind == CST_CALL_CALLER &&
		    !array_append(&thread->callers,
				  (struct late_caller){ thread->generation, event->function }))
			return error_no_memory(error);
	}
	return 0;
}

void call_tree_start(struct call_tree *tree, const struct profile_source *first,
		     const struct cst_decoder *decoder)
{
	for (size_t i = 0; tree->last && i < tree->shown_from.count; i++) {
		struct cst_totals totals;

		cst_decoder_totals(decoder, i, &totals);
		if (totals.instructions > tree->last)
			tree->shown_from.items[i] = totals.instructions - tree->last + 1;
	}
	array_for_each(thread, &tree->threads)
		thread->generation = 0;
	while (cst_stacks_thread(first->stacks, tree->first_thread))
		tree->first_thread++;
	tree->labels = (struct labels){ first->stacks, CST_NAME_SHORT,
					.is_escaped = !tree->options.is_json };
	tree->capture = cst_decoder_capture(decoder);
	tree->has_cycles = cst_stacks_have_cycles(first->stacks);
	tree->has_time = cst_stacks_have_time(first->stacks);
	tree->has_ticks = first->caveats->has_ticks;
	tree->caveat = caveats_describe(first->caveats);
}

/* The callers of the one call that is shown take no part in the depth, and are never hidden. */
static size_t callers_of(const struct call_tree *tree)
{
	return tree->call ? tree->call->depth : 0;
}

/* For what lies on top of @depth frames. */
static struct tree_line line_at(const struct call_tree_thread *thread,
				const struct cst_thread *owner, size_t depth)
{
	return (struct tree_line){ .thread = owner,
				   .level = depth - thread->hidden,
				   .parent = depth > thread->hidden
						     ? thread->frames.items[depth - 1].id
						     : 0 };
}

static struct tree_line line_of_frame(const struct call_tree *tree,
				      const struct call_tree_thread *thread,
				      const struct cst_thread *owner, size_t depth)
{
	const struct tree_frame *frame = &thread->frames.items[depth];
	struct tree_line line = line_at(thread, owner, depth);

	line.function = frame->function;
	line.id = frame->id;
	line.start = frame->wall;
	line.lacks_call = frame->is_found;
	line.is_outside = depth < callers_of(tree);
	return line;
}

/* A frame is written only once it is known whether it needs braces. */
static void open_frames(struct call_tree *tree, struct call_tree_thread *thread,
			const struct cst_thread *owner, size_t end)
{
	for (; thread->opened < end; thread->opened++) {
		struct tree_line line = line_of_frame(tree, thread, owner, thread->opened);

		line.kind = LINE_OPEN;
		tree_write_line(tree, &line);
	}
}

static void close_frame(struct call_tree *tree, struct call_tree_thread *thread,
			const struct cst_call_batch *batch, size_t i)
{
	size_t depth = thread->frames.count - 1;
	struct tree_line line = line_of_frame(tree, thread, batch->thread, depth);

	line.kind = thread->opened > depth ? LINE_CLOSE : LINE_CALL;
	line.used = cst_cost_less(cst_call_batch_cost(batch, i), thread->frames.items[depth].start);
	line.used.time = time_unpaused(&thread->pauses, line.start, cst_call_batch_wall(batch, i));
	line.lacks_return = batch->events[i].kind == CST_CALL_ABANDON;
	if (line.kind == LINE_CALL && line.used.time < tree->options.min_time)
		return;
	open_frames(tree, thread, batch->thread, depth);
	tree_write_line(tree, &line);
}

/* A gap or a pause, within the innermost frame that shows. */
static void write_interruption(struct call_tree *tree, struct call_tree_thread *thread,
			       const struct cst_thread *owner, struct tree_line what)
{
	struct tree_line line = line_at(thread, owner, thread->visible);

	line.kind = what.kind;
	line.function = what.function;
	line.start = what.start;
	line.used = what.used;
	open_frames(tree, thread, owner, thread->visible);
	tree_write_line(tree, &line);
}

/* A thread that sleeps through several pauses gets one line for them all. */
static void pass_pauses(struct call_tree *tree, struct call_tree_thread *thread,
			const struct cst_thread *owner, uint64_t wall, bool is_shown)
{
	struct tree_line line = { .kind = LINE_PAUSE };
	struct cst_pause pause;

	while (pause_cursor_next(&thread->pauses, tree->capture, wall, &pause)) {
		line.start = line.start ?: pause.begin;
		line.used.time += pause.end - pause.begin;
	}
	if (is_shown && thread->frames.count && line.used.time &&
	    line.used.time >= tree->options.min_time)
		write_interruption(tree, thread, owner, line);
}

static unsigned int marks_of(struct call_tree *tree, uint32_t number)
{
	const struct cst_function *function;
	uint8_t *marks;

	if (!array_extend_to(&tree->marks, number + 1))
		return writer_fail(tree->out, ENOMEM), 0;
	marks = &tree->marks.items[number];
	if (*marks)
		return *marks;
	function = cst_stacks_function(tree->labels.stacks, number);
	*marks = MARK_KNOWN |
		 (!tree->function || cst_function_set_has(tree->function, function) ? MARK_WANTED
										    : 0);
	array_for_each(set, &tree->hidden)
		*marks |= cst_function_set_has(*set, function) ? MARK_HIDDEN : 0;
	return *marks;
}

static void push_frame(struct call_tree *tree, struct call_tree_thread *thread,
		       struct tree_frame frame)
{
	unsigned int marks = marks_of(tree, frame.function);
	size_t depth = thread->frames.count, base;

	if (!thread->is_in_function && (marks & MARK_WANTED)) {
		thread->is_in_function = true;
		thread->opened = thread->hidden = thread->visible = depth;
	}
	base = thread->hidden + callers_of(tree);
	if (thread->is_in_function && thread->visible == depth &&
	    (depth < base || (!(marks & MARK_HIDDEN) &&
			      (!tree->options.depth || depth - base < tree->options.depth))))
		thread->visible++;
	frame.id = ++tree->frame_count;
	if (!array_append(&thread->frames, frame))
		writer_fail(tree->out, ENOMEM);
}

static void enter(struct call_tree *tree, struct call_tree_thread *thread,
		  const struct cst_call_batch *batch, size_t i)
{
	const struct cst_call_event *event = &batch->events[i];
	struct tree_frame frame = { .is_found = true,
				    .start = cst_call_batch_cost(batch, i),
				    .wall = cst_call_batch_wall(batch, i) ?: thread->first_wall };

	if (cst_call_event_starts_stack(event)) {
		size_t first = thread->next_caller;

		thread->generation++;
		while (thread->next_caller < thread->callers.count &&
		       thread->callers.items[thread->next_caller].generation == thread->generation)
			thread->next_caller++;
		for (size_t at = thread->next_caller; at-- > first;) {
			frame.function = thread->callers.items[at].function;
			push_frame(tree, thread, frame);
		}
	}
	frame.function = event->function;
	frame.is_found = event->kind == CST_CALL_FOUND;
	push_frame(tree, thread, frame);
}

static void leave(struct call_tree *tree, struct call_tree_thread *thread,
		  const struct cst_call_batch *batch, size_t i, bool is_shown)
{
	size_t count = thread->frames.count;

	if (thread->is_in_function && thread->visible == count &&
	    (is_shown || thread->opened == count))
		close_frame(tree, thread, batch, i);
	thread->frames.count = --count;
	thread->opened = MIN(thread->opened, count);
	thread->visible = MIN(thread->visible, count);
	thread->is_in_function &= count > thread->hidden;
}

static void take_event(struct call_tree *tree, struct call_tree_thread *thread,
		       const struct cst_call_batch *batch, size_t i)
{
	const struct cst_call_event *event = &batch->events[i];
	bool is_shown = (thread->is_in_function || !tree->function) &&
			event->instructions >= tree->shown_from.items[batch->source];
	uint64_t wall = cst_call_batch_wall(batch, i);

	tree->has_matched |= is_shown;
	if (UNLIKELY(pause_cursor_is_due(&thread->pauses, wall)))
		pass_pauses(tree, thread, batch->thread, wall, is_shown);
	if (event->kind == CST_CALL_ENTER || event->kind == CST_CALL_FOUND)
		enter(tree, thread, batch, i);
	else if (cst_call_event_leaves(event) && thread->frames.count)
		leave(tree, thread, batch, i, is_shown);
	else if (is_shown && event->kind == CST_CALL_GAP)
		write_interruption(
			tree, thread, batch->thread,
			(struct tree_line){ LINE_GAP, .function = event->function, .start = wall });
	else if (is_shown && event->kind == CST_CALL_SWITCH_OUT && !tree->options.min_time)
		open_frames(tree, thread, batch->thread, thread->visible);
}

int call_tree_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct call_tree *tree = listener;
	struct call_tree_thread *thread = thread_of(tree, batch);

	if (!thread || !array_extend_to(&tree->shown_from, batch->source + 1))
		return error_no_memory(error);
	if (!tree->first_thread)
		return preview(thread, batch, error);
	for (size_t i = 0; i < batch->count; i++)
		take_event(tree, thread, batch, i);
	return writer_check(tree->out, error);
}

void call_tree_release(struct call_tree *tree)
{
	array_for_each(thread, &tree->threads) {
		array_free(&thread->callers);
		array_free(&thread->frames);
	}
	array_free(&tree->threads);
	array_free(&tree->shown_from);
	array_free(&tree->marks);
	array_free(&tree->hidden);
	labels_release(&tree->labels);
}
