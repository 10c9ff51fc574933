/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/call-tree-lines.h"
#include "decoder/analysis/pauses.h"

#include "decoder/output/listing/printer.h"

enum { COLUMN = 12, START_COLUMN = 20, MAX_INDENT = 64, LINE_ROOM = 512 };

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
		if (tree->is_partial)
			writer_string(out, "# " PARTIAL_STACK_NOTE "\n");
		if (tree->caveat)
			writer_format(out, "# %s\n", tree->caveat);
		writer_format(out, "# instructions%s", tree->has_cycles ? "      cycles" : "");
		if (tree->has_time)
			writer_format(out, "%*s%*s", COLUMN, tree->has_ticks ? "ticks" : "time",
				      START_COLUMN, "start");
		writer_string(out, "  function\n");
	}
	writer_style(out, STYLE_HEADING);
	writer_string(out, "# thread ");
	writer_text(out, label ?: "");
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

/* The room at @at holds spaces. */
static char *put_right(char *at, size_t width, const char *text, const char *end)
{
	size_t size = end - text;

	return mempcpy(at + (size < width ? width - size : 1), text, size);
}

static void write_columns(struct call_tree *tree, const struct tree_line *line)
{
	bool has_cost = line->kind != LINE_OPEN && line->kind != LINE_GAP;
	size_t indent = 2 + 2 * MIN(line->level, MAX_INDENT);
	char *at = writer_reserve(tree->out, LINE_ROOM), text[2 * DIGITS_ROOM];

	memset(at, ' ', 4 * (size_t)DIGITS_ROOM + indent);
	at = put_right(at + 2, COLUMN, text,
		       has_cost ? put_decimal(text, line->used.instructions) : text);
	if (tree->has_cycles)
		at = put_right(at, COLUMN, text,
			       has_cost ? put_decimal(text, line->used.cycles) : text);
	if (tree->has_time) {
		at = put_right(at, COLUMN, text,
			       has_cost ? put_duration(text, line->used.time, !tree->has_ticks)
					: text);
		at = put_right(at, START_COLUMN, text,
			       has_cost ? put_time(text, line->start, !tree->has_ticks) : text);
	}
	at += indent;
	if (line->level > MAX_INDENT)
		at = put_literal(put_decimal(put_literal(at, "[depth "), line->level), "] ");
	writer_commit(tree->out, at);
}

static void write_call(struct call_tree *tree, const struct tree_line *line)
{
	struct label label = labels_get(&tree->labels, line->function, tree->out);
	bool is_event = cst_stacks_function(tree->labels.stacks, line->function)->kind ==
			CST_FUNCTION_EVENT;
	struct writer *out = tree->out;

	if (line->kind == LINE_CLOSE)
		writer_string(out, "} ");
	writer_style(out, is_event					 ? STYLE_EVENT
			  : line->kind == LINE_CLOSE || line->is_outside ? STYLE_FAINT
									 : STYLE_SYMBOL);
	writer_bytes(out, label.text, label.size);
	writer_style(out, STYLE_PLAIN);
	if (line->kind == LINE_OPEN)
		writer_string(out, " {");
	if (line->lacks_call && line->kind != LINE_CLOSE && !line->is_outside)
		write_styled(out, STYLE_FAINT, "  (call not seen)");
	if (line->lacks_return && !line->is_outside)
		write_styled(out, STYLE_FAINT, "  (return not seen)");
}

static void write_text(struct call_tree *tree, const struct tree_line *line)
{
	if (UNLIKELY(line->thread != tree->shown_thread))
		write_heading(tree, line->thread);
	write_columns(tree, line);
	if (line->kind == LINE_GAP) {
		write_styled(tree->out, STYLE_PROBLEM, "# gap ");
		write_styled(tree->out, STYLE_PROBLEM, cst_gap_reason_name(line->function));
	} else if (line->kind == LINE_PAUSE) {
		write_styled(tree->out, STYLE_EVENT, PAUSE_LABEL);
	} else {
		write_call(tree, line);
	}
	writer_char(tree->out, '\n');
}

static void start_json(struct call_tree *tree)
{
	struct json *json = &tree->json;

	*json = (struct json){ .out = tree->out };
	json_object(json, NULL);
	json_bool(json, "exact", !tree->caveat);
	json_text(json, "note", tree->caveat);
	json_bool(json, "partial", tree->is_partial);
	if (tree->has_time)
		json_text(json, "time_unit", tree->has_ticks ? "ticks" : "ns");
	json_array(json, "calls");
	json_lines(json, 0);
}

static void write_json_call(struct call_tree *tree, const struct tree_line *line)
{
	const struct cst_image *image =
		cst_stacks_function(tree->labels.stacks, line->function)->image;
	struct json *json = &tree->json;

	json_text(json, "name", labels_get(&tree->labels, line->function, tree->out).text);
	json_text(json, "image", image ? cst_image_path(image) : NULL);
	json_number(json, "id", line->id);
	json_bool(json, "call_seen", !line->lacks_call);
	json_bool(json, "return_seen", !line->lacks_return);
}

/* A call is written once it has ended, so it comes after those within it. */
static void write_json(struct call_tree *tree, const struct tree_line *line)
{
	struct json *json = &tree->json;

	if (!json->out)
		start_json(tree);
	if (line->kind == LINE_OPEN)
		return;
	json_object(json, NULL);
	if (line->kind == LINE_GAP)
		json_text(json, "gap", cst_gap_reason_name(line->function));
	else if (line->kind == LINE_PAUSE)
		json_text(json, "name", PAUSE_LABEL);
	else
		write_json_call(tree, line);
	json_optional(json, "parent", line->parent, line->parent);
	json_number(json, "depth", line->level);
	json_signed(json, "pid", line->thread->pid);
	json_signed(json, "tid", line->thread->tid);
	json_number(json, "instructions", line->used.instructions);
	if (tree->has_cycles)
		json_number(json, "cycles", line->used.cycles);
	if (tree->has_time) {
		json_number(json, "start", line->start);
		json_number(json, "duration", line->used.time);
	}
	json_end(json);
}

void tree_write_line(struct call_tree *tree, const struct tree_line *line)
{
	(tree->options.is_json ? write_json : write_text)(tree, line);
	tree->shown_thread = line->thread;
}

void call_tree_finish(struct call_tree *tree)
{
	if (!tree->options.is_json)
		return;
	if (!tree->json.out)
		start_json(tree);
	json_end(&tree->json);
	json_end(&tree->json);
}
