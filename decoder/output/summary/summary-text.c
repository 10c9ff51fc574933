/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/escape.h"
#include "decoder/output/summary/faults.h"
#include "decoder/output/summary/summary.h"

#define LABEL_WIDTH 14

static void write_label(struct writer *out, const char *label)
{
	writer_style(out, STYLE_HEADING);
	writer_text(out, label);
	writer_style(out, STYLE_PLAIN);
	writer_spaces(out, LABEL_WIDTH - MIN(strlen(label), LABEL_WIDTH - 1));
}

static void write_line(struct writer *out, const char *label, const char *text)
{
	write_label(out, label);
	writer_new_text(out, text);
	writer_char(out, '\n');
}

static void write_count(struct writer *out, const char *label, uint64_t count)
{
	write_label(out, label);
	writer_grouped(out, count, 0);
	writer_char(out, '\n');
}

static void write_totals(struct writer *out, const struct summary *summary)
{
	const struct cst_capture *capture = summary->capture;
	cleanup_free char *gaps = NULL;
	struct cst_totals totals;
	const char *name, *value;

	cst_decoder_totals(summary->decoder, CST_ALL_SOURCES, &totals);
	gaps = gaps_describe(&totals);
	write_line(out, "capture", summary->path);
	write_line(out, "format", cst_capture_format(capture));
	for (size_t i = 0; (name = cst_capture_property(capture, i, &value)); i++)
		write_line(out, name, value);
	write_count(out, "trace bytes", cst_capture_trace_bytes(capture));
	write_count(out, "fragments", cst_capture_fragment_count(capture));
	write_count(out, "instructions", totals.instructions);
	if (totals.messages)
		write_count(out, "messages", totals.messages);
	write_line(out, "gaps", gaps_total(&totals) ? gaps : "none");
	if (cst_capture_is_filtered(capture))
		write_line(out, "filtered", "yes: code outside the filter was not traced");
	if (cst_capture_is_sampled(capture))
		write_line(out, "sampled", "yes: only short windows were traced");
}

/* A number that is wider than its column still keeps its distance. */
static void write_column(struct writer *out, uint64_t value, unsigned int width)
{
	writer_char(out, ' ');
	writer_grouped(out, value, width - 1);
}

static void write_source(struct writer *out, const struct summary *summary, size_t index)
{
	const struct cst_source *source = cst_capture_source(summary->capture, index);
	cleanup_error struct cst_error *reason = NULL;
	struct cst_totals totals;

	cst_decoder_totals(summary->decoder, index, &totals);
	writer_format(out, "0x%-2x  ", source->trace_id);
	if (source->cpu >= 0)
		writer_grouped(out, source->cpu, 3);
	else
		writer_string(out, "  -");
	writer_format(out, "  %-8s", cst_protocol_name(source->unit.protocol) ?: "unknown");
	write_column(out, totals.bytes, 15);
	write_column(out, totals.syncs, 11);
	write_column(out, totals.instructions, 17);
	write_column(out, gaps_total(&totals), 9);
	writer_string(out, "  ");
	writer_text(out, source->name);
	writer_char(out, '\n');
	if (cst_decoder_explain_empty(summary->decoder, index, &reason) < 0) {
		writer_string(out, "      ");
		writer_text(out, cst_error_message(reason));
		writer_char(out, '\n');
	}
}

static void write_image(struct writer *out, const struct cst_image *image, enum image_status status)
{
	writer_style(out, status == IMAGE_STATUS_FOUND ? STYLE_PLAIN : STYLE_PROBLEM);
	writer_format(out, "%-10s", image_status_name(status));
	writer_style(out, STYLE_PLAIN);
	writer_text(out, cst_image_path(image));
	if (cst_image_build_id(image)) {
		writer_style(out, STYLE_FAINT);
		writer_string(out, "  ");
		writer_text(out, cst_image_build_id(image));
		writer_style(out, STYLE_PLAIN);
	}
	writer_char(out, '\n');
}

static void write_images(struct writer *out, const struct summary *summary)
{
	const struct cst_image *image;
	size_t unused = 0;

	if (cst_capture_image(summary->capture, 0))
		writer_heading(out, "Images");
	for (size_t i = 0; (image = cst_capture_image(summary->capture, i)); i++) {
		uint64_t gaps;
		enum image_status status = image_status(&summary->image_gaps, image, &gaps);

		if (status == IMAGE_STATUS_UNUSED)
			unused++;
		else
			write_image(out, image, status);
	}
	if (unused)
		writer_format(out, "%-10s%zu with no file, which the trace never entered\n",
			      image_status_name(IMAGE_STATUS_UNUSED), unused);
}

static void write_faults(struct writer *out, const struct summary *summary)
{
	const struct cst_image_fault *fault;

	if (cst_decoder_image_fault(summary->decoder, 0))
		writer_heading(out, "     Gaps  Cause");
	for (size_t i = 0; (fault = cst_decoder_image_fault(summary->decoder, i)); i++) {
		cleanup_free char *text = fault_describe(fault);

		writer_grouped(out, fault->count, 9);
		writer_string(out, "  ");
		writer_text(out, text ?: "out of memory");
		writer_char(out, '\n');
	}
}

void summary_write_text(struct writer *out, const struct summary *summary)
{
	write_totals(out, summary);
	writer_heading(out,
		       "ID    CPU  Protocol          Bytes      Syncs     Instructions     Gaps"
		       "  Source");
	for (size_t i = 0; i < cst_capture_source_count(summary->capture); i++)
		write_source(out, summary, i);
	write_images(out, summary);
	write_faults(out, summary);
}
