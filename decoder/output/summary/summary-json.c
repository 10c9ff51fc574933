/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "decoder/output/escape.h"
#include "decoder/output/summary/faults.h"
#include "decoder/output/summary/summary.h"

/* @before is the text that leads up to the value. */
static void write_text(struct writer *out, const char *before, const char *text)
{
	writer_string(out, before);
	writer_json(out, text);
}

static void begin_item(struct writer *out, size_t index)
{
	writer_string(out, index ? ",\n    " : "\n    ");
}

static void write_totals(struct writer *out, const struct summary *summary, size_t source,
			 const char *comma)
{
	cleanup_error struct cst_error *reason = NULL;
	struct cst_totals totals;

	cst_decoder_totals(summary->decoder, source, &totals);
	writer_format(out, "%s\"bytes\": %" PRIu64, comma, totals.bytes);
	writer_format(out, "%s\"syncs\": %" PRIu64, comma, totals.syncs);
	writer_format(out, "%s\"instructions\": %" PRIu64, comma, totals.instructions);
	writer_format(out, "%s\"messages\": %" PRIu64, comma, totals.messages);
	writer_format(out, "%s\"gaps\": {", comma);
	for (int i = 0; i < CST_GAP_REASON_COUNT; i++)
		writer_format(out, "%s\"%s\": %" PRIu64, i ? ", " : "", cst_gap_reason_name(i),
			      totals.gaps[i]);
	writer_format(out, "}%s\"empty_reason\": ", comma);
	cst_decoder_explain_empty(summary->decoder, source, &reason);
	writer_json(out, reason ? cst_error_message(reason) : NULL);
}

static void write_sources(struct writer *out, const struct summary *summary)
{
	const struct cst_source *source;

	for (size_t i = 0; (source = cst_capture_source(summary->capture, i)); i++) {
		begin_item(out, i);
		write_text(out, "{\"name\": ", source->name);
		writer_format(out, ", \"id\": %u, \"cpu\": ", source->trace_id);
		if (source->cpu >= 0)
			writer_decimal(out, source->cpu);
		else
			writer_json(out, NULL);
		write_text(out, ", \"protocol\": ", cst_protocol_name(source->unit.protocol));
		write_totals(out, summary, i, ", ");
		writer_char(out, '}');
	}
}

static void write_images(struct writer *out, const struct summary *summary)
{
	const struct cst_image *image;

	for (size_t i = 0; (image = cst_capture_image(summary->capture, i)); i++) {
		uint64_t gaps;
		enum image_status status = image_status(&summary->image_gaps, image, &gaps);

		begin_item(out, i);
		write_text(out, "{\"path\": ", cst_image_path(image));
		write_text(out, ", \"build_id\": ", cst_image_build_id(image));
		write_text(out, ", \"file\": ", cst_image_file(image));
		write_text(out, ", \"status\": ", image_status_name(status));
		writer_format(out, ", \"gaps\": %" PRIu64 "}", gaps);
	}
}

static void write_faults(struct writer *out, const struct summary *summary)
{
	const struct cst_image_fault *fault;

	for (size_t i = 0; (fault = cst_decoder_image_fault(summary->decoder, i)); i++) {
		cleanup_free char *text = fault_describe(fault);

		begin_item(out, i);
		write_text(out, "{\"reason\": ", cst_gap_reason_name(fault->reason));
		write_text(out,
			   ", \"image\": ", fault->image ? cst_image_path(fault->image) : NULL);
		writer_format(out, ", \"first_address\": \"0x%" PRIx64 "\", \"gaps\": %" PRIu64,
			      fault->first_address, fault->count);
		write_text(out, ", \"message\": ", text);
		writer_char(out, '}');
	}
}

static void write_warnings(struct writer *out, const struct summary *summary)
{
	const char *warning;

	for (size_t i = 0; (warning = cst_capture_warning(summary->capture, i)); i++) {
		begin_item(out, i);
		writer_json(out, warning);
	}
}

static void write_properties(struct writer *out, const struct summary *summary)
{
	const char *name, *value;

	for (size_t i = 0; (name = cst_capture_property(summary->capture, i, &value)); i++) {
		begin_item(out, i);
		writer_json(out, name);
		write_text(out, ": ", value);
	}
}

void summary_write_json(struct writer *out, const struct summary *summary)
{
	const struct cst_capture *capture = summary->capture;

	write_text(out, "{\n  \"capture\": ", summary->path);
	write_text(out, ",\n  \"format\": ", cst_capture_format(capture));
	writer_format(out, ",\n  \"trace_bytes\": %" PRIu64 ",\n  \"fragments\": %zu",
		      cst_capture_trace_bytes(capture), cst_capture_fragment_count(capture));
	writer_format(out, ",\n  \"filtered\": %s,\n  \"sampled\": %s",
		      cst_capture_is_filtered(capture) ? "true" : "false",
		      cst_capture_is_sampled(capture) ? "true" : "false");
	write_totals(out, summary, CST_ALL_SOURCES, ",\n  ");
	writer_string(out, ",\n  \"properties\": {");
	write_properties(out, summary);
	writer_string(out, "\n  },\n  \"sources\": [");
	write_sources(out, summary);
	writer_string(out, "\n  ],\n  \"images\": [");
	write_images(out, summary);
	writer_string(out, "\n  ],\n  \"image_faults\": [");
	write_faults(out, summary);
	writer_string(out, "\n  ],\n  \"warnings\": [");
	write_warnings(out, summary);
	writer_string(out, "\n  ]\n}\n");
}
