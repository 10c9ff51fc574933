/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/report.h"

#include <inttypes.h>

#include "decoder/output/json.h"

static const char *const report_by_names[] = { "function", "image",  "thread",
					       "line",	   "caller", "callee" };

enum column { CALLS, SELF, TOTAL, SELF_CYCLES, TOTAL_CYCLES, SELF_TIME, TOTAL_TIME, COLUMN_COUNT };

static const char *const json_names[COLUMN_COUNT] = {
	"calls", "self", "total", "self_cycles", "total_cycles", "self_time", "total_time",
};

static uint64_t value_of(const struct report_row *row, enum column column)
{
	if (column == CALLS)
		return row->calls;
	return cost_of((column - SELF) % 2 ? row->total : row->self, (column - SELF) / 2);
}

static bool has_column(const struct report *report, enum column column)
{
	if (column >= SELF_TIME)
		return cst_stacks_have_time(report->source.stacks);
	return column < SELF_CYCLES || cst_stacks_have_cycles(report->source.stacks);
}

static size_t shown_rows(const struct report *report)
{
	return MIN(report->rows.count, report->options->top ?: UINT64_MAX);
}

static void write_json_row(const struct report *report, const struct report_row *row,
			   struct json *json)
{
	json_object(json, NULL);
	json_text(json, "name", row->name);
	if (row->thread) {
		json_signed(json, "pid", row->thread->pid);
		json_signed(json, "tid", row->thread->tid);
	} else {
		json_text(json, "image", row->image ? cst_image_path(row->image) : NULL);
	}
	if (row->line) {
		json_text(json, "function", row->function);
		json_text(json, "file", row->line->file);
		json_number(json, "line", row->line->number);
	}
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (has_column(report, column))
			json_number(json, json_names[column], value_of(row, column));
	json_end(json);
}

static void write_json(const struct report *report, struct writer *out)
{
	const struct caveats *caveats = report->source.caveats;
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_text(&json, "by", report_by_names[report->options->by]);
	json_number(&json, "instructions", report->sum.instructions);
	json_bool(&json, "exact", !caveats_describe(caveats));
	json_text(&json, "note", caveats_describe(caveats));
	if (has_column(report, SELF_CYCLES))
		json_number(&json, "cycles", report->sum.cycles);
	if (has_column(report, SELF_TIME)) {
		json_number(&json, "time", report->sum.time);
		json_text(&json, "time_unit", cost_unit(COST_TIME, caveats));
	}
	json_array(&json, "rows");
	json_lines(&json, 0);
	for (size_t i = 0; i < shown_rows(report); i++)
		write_json_row(report, &report->rows.items[i], &json);
	json_end(&json);
	json_end(&json);
}

/* People get 1,234 and scripts get 1234. */
static int format_cell(const struct report *report, const struct writer *out, enum column column,
		       uint64_t value, char text[2 * DIGITS_ROOM])
{
	char *end;

	if (column >= SELF_TIME && !report->source.caveats->has_ticks)
		end = put_duration(text, value, true);
	else
		end = out->has_colour ? put_grouped(text, value) : put_decimal(text, value);
	*end = '\0';
	return (int)(end - text);
}

static void write_summary(const struct report *report, struct writer *out)
{
	const char *caveat = caveats_describe(report->source.caveats);
	char text[2 * DIGITS_ROOM];

	format_cell(report, out, SELF, report->sum.instructions, text);
	writer_format(out, "# %s instructions", text);
	format_cell(report, out, SELF_CYCLES, report->sum.cycles, text);
	if (has_column(report, SELF_CYCLES))
		writer_format(out, ", %s cycles", text);
	format_cell(report, out, SELF_TIME, report->sum.time, text);
	if (has_column(report, SELF_TIME))
		writer_format(out, ", %s%s in traced code", text,
			      report->source.caveats->has_ticks ? " ticks" : "");
	writer_char(out, '\n');
	if (caveat) {
		writer_style(out, STYLE_PROBLEM);
		writer_format(out, "# %s", caveat);
		writer_style(out, STYLE_PLAIN);
		writer_char(out, '\n');
	}
}

static void write_headings(const struct report *report, struct writer *out, int *widths)
{
	bool has_ticks = report->source.caveats->has_ticks;
	const char *const headings[COLUMN_COUNT] = {
		"calls",
		"self",
		"total",
		"self-cycles",
		"total-cycles",
		has_ticks ? "self-ticks" : "self-time",
		has_ticks ? "total-ticks" : "total-time",
	};
	char text[2 * DIGITS_ROOM];

	writer_style(out, STYLE_HEADING);
	writer_string(out, report_has_neighbours(report->options) ? " total%" : "  self%");
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (!has_column(report, column))
			continue;
		widths[column] = (int)strlen(headings[column]);
		for (size_t i = 0; i < shown_rows(report); i++) {
			int width = format_cell(report, out, column,
						value_of(&report->rows.items[i], column), text);

			widths[column] = MAX(widths[column], width);
		}
		writer_format(out, "  %*s", widths[column], headings[column]);
	}
	writer_format(out, "  %s", report_by_names[report->options->by]);
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static void write_row(const struct report *report, const struct report_row *row, const int *widths,
		      struct writer *out)
{
	uint64_t share =
		(report_has_neighbours(report->options) ? row->total : row->self).instructions;
	char text[2 * DIGITS_ROOM];

	writer_format(out, "%6.2f%%",
		      100.0 * (double)share / (double)MAX(report->sum.instructions, 1));
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (!widths[column])
			continue;
		writer_spaces(
			out, 2 + widths[column] -
				     format_cell(report, out, column, value_of(row, column), text));
		writer_string(out, text);
	}
	writer_string(out, "  ");
	writer_style(out, STYLE_SYMBOL);
	writer_text(out, row->name);
	writer_style(out, STYLE_FAINT);
	if (row->function) {
		writer_string(out, "  ");
		writer_text(out, row->function);
	}
	if (row->image && report->options->by != BY_IMAGE) {
		writer_string(out, "  (");
		writer_text(out, cst_image_name(row->image));
		writer_char(out, ')');
	}
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

void report_write(const struct report *report, struct writer *out)
{
	int widths[COLUMN_COUNT] = { 0 };

	if (report->options->is_json)
		return write_json(report, out);
	write_summary(report, out);
	write_headings(report, out, widths);
	for (size_t i = 0; i < shown_rows(report); i++)
		write_row(report, &report->rows.items[i], widths, out);
	if (shown_rows(report) < report->rows.count)
		writer_format(out, "# and %zu more\n", report->rows.count - shown_rows(report));
}
