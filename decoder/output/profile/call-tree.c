/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/call-tree.h"

#include "decoder/output/escape.h"

enum { COLUMN = 12, MAX_INDENT = 64, LINE_ROOM = 512 };

struct tree_frame {
	uint32_t function;
	bool is_found; /* its call was not seen */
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
	uint64_t generation; /* how often its stack has been new */
	uint64_t first_wall;
	ARRAY(struct tree_frame) frames;
	size_t opened; /* the frames beneath this are dealt with: hidden, or written with a brace */
	size_t hidden; /* the frames beneath the wanted function */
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
	tree->labels = (struct labels){ first->stacks, CST_NAME_SHORT, .is_escaped = true };
	tree->has_cycles = cst_stacks_have_cycles(first->stacks);
	tree->has_time = cst_stacks_have_time(first->stacks);
	tree->has_ticks = first->caveats->has_ticks;
	tree->caveat = caveats_describe(first->caveats);
}

static void write_styled(struct writer *out, enum style style, const char *text)
{
	writer_style(out, style);
	writer_string(out, text);
	writer_style(out, STYLE_PLAIN);
}

static NOINLINE void write_heading(struct call_tree *tree, const struct cst_thread *thread)
{
	cleanup_free char *label = thread_label(thread);
	struct writer *out = tree->out;

	if (!tree->shown_thread) {
		if (tree->caveat)
			writer_format(out, "# %s\n", tree->caveat);
		writer_format(out, "# instructions%s%s  function\n",
			      tree->has_cycles ? "      cycles" : "",
			      !tree->has_time	? ""
			      : tree->has_ticks ? "       ticks"
						: "        time");
	}
	tree->shown_thread = thread;
	writer_style(out, STYLE_HEADING);
	writer_string(out, "# thread ");
	writer_text(out, label ?: "");
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static char *put_column(char *at, uint64_t value, bool is_nanoseconds)
{
	char text[2 * DIGITS_ROOM];
	size_t size = put_duration(text, value, is_nanoseconds) - text;

	at += size < COLUMN ? COLUMN - size : 1;
	return mempcpy(at, text, size);
}

/* Writes a line up to its function. @used is NULL where the columns stay empty. */
static void start_line(struct call_tree *tree, const struct cst_thread *thread, size_t level,
		       const struct cst_cost *used)
{
	size_t indent = 2 + 2 * MIN(level, MAX_INDENT);
	char *at;

	if (UNLIKELY(thread != tree->shown_thread))
		write_heading(tree, thread);
	at = writer_reserve(tree->out, LINE_ROOM);
	memset(at, ' ', 3 * (size_t)DIGITS_ROOM + indent);
	at += 2;
	at = used ? put_column(at, used->instructions, false) : at + COLUMN;
	if (tree->has_cycles)
		at = used ? put_column(at, used->cycles, false) : at + COLUMN;
	if (tree->has_time)
		at = used ? put_column(at, used->time, !tree->has_ticks) : at + COLUMN;
	at += indent;
	if (level > MAX_INDENT)
		at = put_literal(put_decimal(put_literal(at, "[depth "), level), "] ");
	writer_commit(tree->out, at);
}

static void write_function(struct call_tree *tree, uint32_t function, enum style style)
{
	struct label label = labels_get(&tree->labels, function, tree->out);
	bool is_event =
		cst_stacks_function(tree->labels.stacks, function)->kind == CST_FUNCTION_EVENT;

	writer_style(tree->out, is_event ? STYLE_EVENT : style);
	writer_bytes(tree->out, label.text, label.size);
	writer_style(tree->out, STYLE_PLAIN);
}

/* A frame is written only once it is known whether it needs braces. */
static void open_frames(struct call_tree *tree, struct call_tree_thread *thread,
			const struct cst_thread *owner, size_t end)
{
	for (; thread->opened < end; thread->opened++) {
		const struct tree_frame *frame = &thread->frames.items[thread->opened];

		start_line(tree, owner, thread->opened - thread->hidden, NULL);
		write_function(tree, frame->function, STYLE_SYMBOL);
		writer_string(tree->out, " {");
		if (frame->is_found)
			write_styled(tree->out, STYLE_FAINT, "  (call not seen)");
		writer_char(tree->out, '\n');
	}
}

static void close_frame(struct call_tree *tree, struct call_tree_thread *thread,
			const struct cst_call_batch *batch, size_t i)
{
	size_t depth = thread->frames.count - 1;
	const struct tree_frame *frame = &thread->frames.items[depth];
	struct cst_cost used = cst_cost_less(cst_call_batch_cost(batch, i), frame->start);
	uint64_t wall = cst_call_batch_wall(batch, i);
	bool is_open = thread->opened > depth;

	used.time = wall - MIN(wall, frame->wall);
	open_frames(tree, thread, batch->thread, depth);
	start_line(tree, batch->thread, depth - thread->hidden, &used);
	if (is_open)
		writer_string(tree->out, "} ");
	write_function(tree, frame->function, is_open ? STYLE_FAINT : STYLE_SYMBOL);
	if (frame->is_found && !is_open)
		write_styled(tree->out, STYLE_FAINT, "  (call not seen)");
	if (batch->events[i].kind == CST_CALL_ABANDON)
		write_styled(tree->out, STYLE_FAINT, "  (return not seen)");
	writer_char(tree->out, '\n');
}

static bool is_wanted(struct call_tree *tree, uint32_t number)
{
	const struct cst_function *function = cst_stacks_function(tree->labels.stacks, number);

	if (!array_extend_to(&tree->matches, number + 1))
		return writer_fail(tree->out, ENOMEM), false;
	if (!tree->matches.items[number])
		tree->matches.items[number] = 1 + cst_function_set_has(tree->function, function);
	return tree->matches.items[number] > 1;
}

static void push_frame(struct call_tree *tree, struct call_tree_thread *thread,
		       struct tree_frame frame)
{
	if (!thread->is_in_function && (!tree->function || is_wanted(tree, frame.function))) {
		thread->is_in_function = true;
		thread->opened = thread->hidden = thread->frames.count;
	}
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

static void take_event(struct call_tree *tree, struct call_tree_thread *thread,
		       const struct cst_call_batch *batch, size_t i)
{
	const struct cst_call_event *event = &batch->events[i];
	bool is_shown = (thread->is_in_function || !tree->function) &&
			event->instructions >= tree->shown_from.items[batch->source];

	if (event->kind == CST_CALL_ENTER || event->kind == CST_CALL_FOUND) {
		enter(tree, thread, batch, i);
	} else if (cst_call_event_leaves(event) && thread->frames.count) {
		if (is_shown || (thread->is_in_function && thread->opened == thread->frames.count))
			close_frame(tree, thread, batch, i);
		thread->frames.count--;
		thread->opened = MIN(thread->opened, thread->frames.count);
		thread->is_in_function &= thread->frames.count > thread->hidden;
	} else if (is_shown && event->kind != CST_CALL_CALLER) {
		open_frames(tree, thread, batch->thread, thread->frames.count);
		if (event->kind != CST_CALL_GAP)
			return;
		start_line(tree, batch->thread, thread->frames.count - thread->hidden, NULL);
		write_styled(tree->out, STYLE_PROBLEM, "# gap ");
		write_styled(tree->out, STYLE_PROBLEM, cst_gap_reason_name(event->function));
		writer_char(tree->out, '\n');
	}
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
	array_free(&tree->matches);
	labels_release(&tree->labels);
}
