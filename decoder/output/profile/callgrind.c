/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/callgrind.h"

#include <inttypes.h>

#include "decoder/output/escape.h"

/* A line's own cost, or with @arc that of a call from it. */
struct entry {
	struct code_line line;
	const struct arc *arc;
	struct cst_cost cost;
};

enum callgrind_name { OBJECT_NAME, FILE_NAME, FUNCTION_NAME };

struct callgrind {
	struct call_graph *graph;
	struct writer *out;
	struct labels labels;
	struct hash_map numbers; /* of the names that have been written */
	ARRAY(struct entry) entries;
	const char *file;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->line.function, b->line.function) ?:
	       strcmp(a->line.file ?: "", b->line.file ?: "") ?: COMPARE(a->line.number, b->line.number) ?:
	       COMPARE(a->arc ? a->arc->callee : 0, b->arc ? b->arc->callee : 0);
}

static bool list_entries(struct callgrind *callgrind)
{
	const struct call_graph *graph = callgrind->graph;
	const struct code_line *lines = graph->table.lines.items;

	for (size_t i = 0; i < graph->self.count; i++) {
		struct cst_cost cost = graph->self.items[i];

		if ((cost.instructions || cost.cycles || cost.time) &&
		    !array_append(&callgrind->entries, (struct entry){ lines[i], NULL, cost }))
			return false;
	}
	array_for_each(arc, &graph->arcs)
		if (!array_append(&callgrind->entries,
				  (struct entry){ lines[arc->line], arc, arc->cost }))
			return false;
	array_sort(&callgrind->entries, compare_entries);
	return true;
}

/* A name is spelled out once. Its number also keeps one that starts with "(" from being misread. */
static void write_name(struct callgrind *callgrind, const char *key, enum callgrind_name kind,
		       const char *name)
{
	struct hash_entry *entry = hash_map_put(&callgrind->numbers, (uintptr_t)name, kind);
	struct writer *out = callgrind->out;
	bool is_new = entry && !entry->number;

	if (!entry)
		return writer_fail(out, ENOMEM);
	entry->number = entry->number ?: callgrind->numbers.count;
	writer_format(out, "%s=(%" PRIu64 ")", key, entry->number);
	if (is_new) {
		writer_char(out, ' ');
		writer_text(out, name && name[strspn(name, " ")] ? name : "???");
	}
	writer_char(out, '\n');
}

/* Gives the line on which the function starts. */
static struct code_line write_function(struct callgrind *callgrind, uint32_t number, bool is_callee)
{
	const struct cst_stacks *stacks = callgrind->labels.stacks;
	const struct cst_function *function = cst_stacks_function(stacks, number);
	struct line_table *table = &callgrind->graph->table;
	ssize_t index = line_table_find(table, stacks, number, function->offset);
	struct code_line line = index < 0 ? (struct code_line){ 0 } : table->lines.items[index];

	write_name(callgrind, is_callee ? "cob" : "\nob", OBJECT_NAME,
		   function->image ? cst_image_path(function->image) : NULL);
	write_name(callgrind, is_callee ? "cfi" : "fl", FILE_NAME, line.file);
	write_name(callgrind, is_callee ? "cfn" : "fn", FUNCTION_NAME,
		   labels_get(&callgrind->labels, number, callgrind->out).text);
	return line;
}

static void write_cost(const struct callgrind *callgrind, struct cst_cost cost)
{
	writer_format(callgrind->out, " %" PRIu64, cost.instructions);
	if (cst_stacks_have_cycles(callgrind->graph->stacks))
		writer_format(callgrind->out, " %" PRIu64, cost.cycles);
	if (cst_stacks_have_time(callgrind->graph->stacks))
		writer_format(callgrind->out, " %" PRIu64, cost.time);
	writer_char(callgrind->out, '\n');
}

static void write_header(const struct callgrind *callgrind, const struct caveats *caveats,
			 const char *title)
{
	bool has_cycles = cst_stacks_have_cycles(callgrind->graph->stacks);
	bool has_time = cst_stacks_have_time(callgrind->graph->stacks);
	struct writer *out = callgrind->out;
	struct cst_cost sum = { 0 };

	writer_string(out, "# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: ");
	writer_text(out, title);
	if (caveats_describe(caveats))
		writer_format(out, "\ndesc: Note: %s", caveats_describe(caveats));
	writer_format(out,
		      "\npositions: line\nevents: Ir%s%s\nsummary:", has_cycles ? " Cycles" : "",
		      !has_time		   ? ""
		      : caveats->has_ticks ? " Ticks"
					   : " Nanoseconds");
	array_for_each(cost, &callgrind->graph->self)
		cst_cost_add(&sum, *cost);
	write_cost(callgrind, sum);
}

static void write_entry(struct callgrind *callgrind, const struct entry *entry)
{
	if (entry->line.file != callgrind->file)
		write_name(callgrind, "fi", FILE_NAME, entry->line.file);
	callgrind->file = entry->line.file;
	if (entry->arc) {
		struct code_line target = write_function(callgrind, entry->arc->callee, true);

		writer_format(callgrind->out, "calls=%" PRIu64 " %" PRIu32 "\n", entry->arc->calls,
			      target.number);
	}
	writer_decimal(callgrind->out, entry->line.number);
	write_cost(callgrind, entry->cost);
}

void callgrind_write(struct call_graph *graph, const struct caveats *caveats, const char *title,
		     struct writer *out)
{
	struct callgrind callgrind = { .graph = graph,
				       .out = out,
				       .labels = { .stacks = graph->stacks,
						   .form = CST_NAME_FULL } };

	if (!list_entries(&callgrind))
		writer_fail(out, ENOMEM);
	write_header(&callgrind, caveats, title);
	array_for_each(entry, &callgrind.entries) {
		if (entry == callgrind.entries.items ||
		    entry->line.function != entry[-1].line.function)
			callgrind.file =
				write_function(&callgrind, entry->line.function, false).file;
		write_entry(&callgrind, entry);
	}
	labels_release(&callgrind.labels);
	hash_map_free(&callgrind.numbers);
	array_free(&callgrind.entries);
}
