/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/profile/report.h"

#include <inttypes.h>

#include "decoder/output/escape.h"

const char *const report_by_names[] = { "function", "image", "thread", "line", NULL };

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
		return call_stacks_have_time(report->source.stacks);
	return column < SELF_CYCLES || call_stacks_have_cycles(report->source.stacks);
}

static size_t shown_rows(const struct report *report)
{
	return MIN(report->rows.count, report->options->top ?: UINT64_MAX);
}

static void write_json_text(struct writer *out, const char *name, const char *text)
{
	writer_format(out, ", \"%s\": ", name);
	writer_json(out, text);
}

static void write_json_row(const struct report *report, const struct report_row *row,
			   struct writer *out)
{
	writer_string(out, "{\"name\": ");
	writer_json(out, row->name);
	if (row->thread) {
		writer_format(out, ", \"pid\": %" PRId32 ", \"tid\": %" PRId32, row->thread->pid,
			      row->thread->tid);
	} else {
		write_json_text(out, "image", row->image ? cst_image_path(row->image) : NULL);
	}
	if (row->line) {
		write_json_text(out, "function", row->function);
		write_json_text(out, "file", row->line->file);
		writer_format(out, ", \"line\": %" PRIu32, row->line->number);
	}
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (has_column(report, column))
			writer_format(out, ", \"%s\": %" PRIu64, json_names[column],
				      value_of(row, column));
	writer_char(out, '}');
}

static void write_json(const struct report *report, struct writer *out)
{
	const struct caveats *caveats = report->source.caveats;
	const char *caveat = caveats_describe(caveats);

	writer_format(out, "{\"by\": \"%s\", \"instructions\": %" PRIu64 ", \"exact\": %s",
		      report_by_names[report->options->by], report->sum.instructions,
		      caveat ? "false" : "true");
	write_json_text(out, "note", caveat);
	if (has_column(report, SELF_CYCLES))
		writer_format(out, ", \"cycles\": %" PRIu64, report->sum.cycles);
	if (has_column(report, SELF_TIME))
		writer_format(out, ", \"time\": %" PRIu64 ", \"time_unit\": \"%s\"",
			      report->sum.time, cost_unit(COST_TIME, caveats));
	writer_string(out, ", \"rows\": [");
	for (size_t i = 0; i < shown_rows(report); i++) {
		writer_string(out, i ? ",\n" : "\n");
		write_json_row(report, &report->rows.items[i], out);
	}
	writer_string(out, "\n]}\n");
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
	writer_string(out, "  self%");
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
	char text[2 * DIGITS_ROOM];

	writer_format(out, "%6.2f%%",
		      100.0 * (double)row->self.instructions / (double)report->sum.instructions);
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
