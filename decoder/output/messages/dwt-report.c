/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/messages/dwt-report.h"

#include <inttypes.h>

#include "decoder/output/json.h"

enum { FIRST_IRQ = 16, NAME_SIZE = 16 };

const char *interrupt_name(unsigned int number, char *name)
{
	if (number < FIRST_IRQ)
		return cst_dwt_exception_name(number);
	snprintf(name, NAME_SIZE, "irq %u", (number - FIRST_IRQ) % EXCEPTION_NUMBERS);
	return name;
}

const char *interrupts_time_unit(const struct interrupts *interrupts)
{
	if (!interrupts->has_time)
		return NULL;
	return interrupts->counts_cycles ? "cycles" : "ticks";
}

static size_t shown(const struct dwt_report *report, size_t count)
{
	return report->top ? MIN(report->top, count) : count;
}

static int compare_interrupts(const void *left, const void *right)
{
	const struct interrupt_row *a = *(const struct interrupt_row *const *)left;
	const struct interrupt_row *b = *(const struct interrupt_row *const *)right;

	return COMPARE(b->self, a->self) ?: COMPARE(b->count, a->count) ?: COMPARE(a, b);
}

/* Gives how many to show, the costliest first. */
static size_t rank_interrupts(const struct dwt_report *report, const struct interrupt_row **ranked)
{
	const struct interrupt_row *rows = report->profile->interrupts.rows;
	size_t count = 0;

	for (size_t number = 0; number < EXCEPTION_NUMBERS; number++)
		if (rows[number].count)
			ranked[count++] = &rows[number];
	qsort(ranked, count, sizeof(const struct interrupt_row *), compare_interrupts);
	return shown(report, count);
}

static void write_heading(struct writer *out, const char *text)
{
	writer_style(out, STYLE_HEADING);
	writer_string(out, text);
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static void write_name(struct writer *out, const char *name, const char *aside)
{
	writer_string(out, "  ");
	writer_text(out, name);
	if (aside) {
		writer_string(out, "  (");
		writer_text(out, aside);
		writer_char(out, ')');
	}
	writer_char(out, '\n');
}

static const char *const grouping_names[] = { "function", "image", "line" };

static void write_samples(const struct dwt_report *report, struct writer *out)
{
	const struct pc_samples *samples = &report->profile->samples;
	char heading[64];

	writer_format(out, "# %" PRIu64 " samples\n# " SAMPLED_NOTE "\n", samples->total);
	snprintf(heading, sizeof(heading), "  self%%     samples  %s", grouping_names[samples->by]);
	write_heading(out, heading);
	for (size_t i = 0; i < shown(report, samples->rows.count); i++) {
		const struct sample_row *row = &samples->rows.items[i];
		const char *image = samples->by == SAMPLES_BY_IMAGE ? NULL : row->image;

		writer_format(out, "%6.2f%%%12" PRIu64,
			      100.0 * (double)row->samples / (double)samples->total, row->samples);
		write_name(out, row->name,
			   image && strrchr(image, '/') ? strrchr(image, '/') + 1 : image);
	}
}

static void write_interrupts(const struct dwt_report *report, struct writer *out)
{
	const struct interrupts *interrupts = &report->profile->interrupts;
	const char *unit = interrupts_time_unit(interrupts);
	const struct interrupt_row *ranked[EXCEPTION_NUMBERS];
	size_t count = rank_interrupts(report, ranked);
	char name[NAME_SIZE];

	writer_format(out, "# %" PRIu64 " interrupts, %s%s\n", interrupts->entries,
		      unit ? "timed in " : "with no times, as the ITM sent no timestamps",
		      unit ?: "");
	if (report->profile->has_gaps)
		writer_string(out, "# counts are lower bounds: the trace has gaps\n");
	write_heading(out, unit ? "     count         self        total     longest  exception"
				: "     count  exception");
	for (size_t i = 0; i < count; i++) {
		writer_format(out, "%10" PRIu64, ranked[i]->count);
		if (unit)
			writer_format(out, " %12" PRIu64 " %12" PRIu64 " %11" PRIu64,
				      ranked[i]->self, ranked[i]->total, ranked[i]->longest);
		write_name(out, interrupt_name(ranked[i] - interrupts->rows, name),
			   ranked[i]->handler);
	}
}

void dwt_report_write(const struct dwt_report *report, struct writer *out)
{
	if (report->has_samples)
		write_samples(report, out);
	if (report->has_samples && report->has_interrupts)
		writer_char(out, '\n');
	if (report->has_interrupts)
		write_interrupts(report, out);
}

static void write_json_samples(const struct dwt_report *report, struct json *json)
{
	const struct pc_samples *samples = &report->profile->samples;

	json_text(json, "by", grouping_names[samples->by]);
	json_number(json, "samples", samples->total);
	json_text(json, "note", SAMPLED_NOTE);
	json_array(json, "rows");
	json_lines(json, 0);
	for (size_t i = 0; i < shown(report, samples->rows.count); i++) {
		json_object(json, NULL);
		json_text(json, "name", samples->rows.items[i].name);
		json_text(json, "image", samples->rows.items[i].image);
		json_number(json, "samples", samples->rows.items[i].samples);
		json_end(json);
	}
	json_end(json);
}

static void write_json_interrupts(const struct dwt_report *report, struct json *json)
{
	const struct interrupts *interrupts = &report->profile->interrupts;
	const struct interrupt_row *ranked[EXCEPTION_NUMBERS];
	size_t count = rank_interrupts(report, ranked);
	char name[NAME_SIZE];

	json_text(json, "time_unit", interrupts_time_unit(interrupts));
	json_array(json, "interrupts");
	json_lines(json, 0);
	for (size_t i = 0; i < count; i++) {
		json_object(json, NULL);
		json_text(json, "name", interrupt_name(ranked[i] - interrupts->rows, name));
		json_number(json, "number", ranked[i] - interrupts->rows);
		json_text(json, "handler", ranked[i]->handler);
		json_number(json, "count", ranked[i]->count);
		json_optional(json, "self", interrupts->has_time, ranked[i]->self);
		json_optional(json, "total", interrupts->has_time, ranked[i]->total);
		json_optional(json, "longest", interrupts->has_time, ranked[i]->longest);
		json_end(json);
	}
	json_end(json);
}

void dwt_report_write_json(const struct dwt_report *report, struct writer *out)
{
	struct json json = { .out = out, .is_compact = true };

	json_object(&json, NULL);
	json_bool(&json, "exact", !report->has_samples && !report->profile->has_gaps);
	json_bool(&json, "sampled", report->has_samples);
	if (report->has_samples)
		write_json_samples(report, &json);
	if (report->has_interrupts)
		write_json_interrupts(report, &json);
	json_end(&json);
}
