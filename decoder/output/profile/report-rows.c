/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "common/util/text.h"
#include "decoder/output/profile/report.h"

static bool add_tally(struct report *report, const struct tally *tally)
{
	const struct cst_stacks *stacks = report->source.stacks;
	enum report_by by = report->options->by;
	size_t key = by == BY_THREAD ? tally->thread : tally->group;
	struct report_row *row;

	cst_cost_add(&report->sum,
		     report_has_neighbours(report->options) ? tally->total : tally->self);
	if ((by == BY_FUNCTION && key == CST_NO_FUNCTION) ||
	    (by == BY_IMAGE && key == CST_NO_IMAGE))
		return true;
	if (!array_extend_to(&report->rows, key + 1))
		return false;
	row = &report->rows.items[key];
	row->key = key;
	cst_cost_add(&row->self, tally->self);
	cst_cost_add(&row->total, by == BY_THREAD ? tally->self : tally->total);
	if (by != BY_THREAD || function_is_call_target(cst_stacks_function(stacks, tally->group)))
		row->calls += tally->calls;
	return true;
}

static bool name_line(struct report_row *row, const struct cst_stacks *stacks)
{
	const struct code_line *line = row->line;

	row->image = cst_stacks_function(stacks, line->function)->image;
	row->function = function_label(stacks, line->function, CST_NAME_SHORT);
	row->name = line->file ? text_format("%s:%" PRIu32, line->file, line->number) : strdup("?");
	return row->function && row->name;
}

static bool name_row(const struct report *report, struct report_row *row,
		     const struct line_table *lines)
{
	const struct cst_stacks *stacks = report->source.stacks;

	switch (report->options->by) {
	case BY_CALLER:
	case BY_CALLEE:
	case BY_FUNCTION:
		if (row->key == CST_NO_FUNCTION)
			return (row->name = strdup("[not seen]"));
		row->image = cst_stacks_function(stacks, row->key)->image;
		return (row->name = function_label(stacks, row->key, CST_NAME_FULL));
	case BY_IMAGE:
		row->image = cst_registry_get(cst_stacks_registry(stacks), row->key)->image;
		return (row->name = strdup(cst_image_path(row->image)));
	case BY_THREAD:
		row->thread = cst_stacks_thread(report->source.stacks, row->key);
		return (row->name = thread_label(row->thread));
	default:
		row->line = &lines->lines.items[row->key];
		return name_line(row, stacks);
	}
}

static uint64_t rank_of(const struct report_row *row, enum report_sort sort)
{
	const uint64_t ranks[] = {
		[SORT_SELF] = row->self.instructions,
		[SORT_TOTAL] = row->total.instructions,
		[SORT_CALLS] = row->calls,
		[SORT_CYCLES] = row->self.cycles,
		[SORT_TIME] = row->self.time,
		[SORT_NAME] = 0,
	};

	return ranks[sort];
}

static int compare_rows(const void *left, const void *right)
{
	const struct report_row *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: strverscmp(a->name, b->name) ?: COMPARE(a->key, b->key);
}

static bool is_wanted(const struct report *report, const struct report_row *row,
		      const struct line_table *lines)
{
	uint32_t function;

	if (!report->only)
		return true;
	function =
		report->options->by == BY_LINE ? lines->lines.items[row->key].function : row->key;
	return cst_function_set_has(report->only,
				    cst_stacks_function(report->source.stacks, function));
}

int report_collect(struct report *report, const struct tallies *tallies,
		   const struct line_table *lines, struct cst_error **error)
{
	size_t kept = 0;

	for (size_t i = 1; i < tallies->all.count; i++)
		if (!add_tally(report, &tallies->all.items[i]))
			return error_no_memory(error);
	array_for_each(row, &report->rows)
		if ((row->calls || row->total.instructions) && is_wanted(report, row, lines))
			report->rows.items[kept++] = *row;
	report->rows.count = kept;
	array_for_each(row, &report->rows) {
		row->rank = rank_of(row, report->options->sort);
		if (!name_row(report, row, lines))
			return error_no_memory(error);
	}
	array_sort(&report->rows, compare_rows);
	return 0;
}

void report_release(struct report *report)
{
	array_for_each(row, &report->rows) {
		free(row->name);
		free(row->function);
	}
	array_free(&report->rows);
}
