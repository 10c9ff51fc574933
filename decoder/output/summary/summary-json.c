/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/json.h"
#include "decoder/output/summary/faults.h"
#include "decoder/output/summary/summary.h"

static void begin_list(struct json *json, const char *key)
{
	json_array(json, key);
	json_lines(json, 4);
}

static void write_totals(struct json *json, const struct summary *summary, size_t source)
{
	cleanup_error struct cst_error *reason = NULL;
	struct cst_totals totals;

	cst_decoder_totals(summary->decoder, source, &totals);
	json_number(json, "bytes", totals.bytes);
	json_number(json, "syncs", totals.syncs);
	json_number(json, "instructions", totals.instructions);
	json_number(json, "messages", totals.messages);
	json_object(json, "gaps");
	for (int i = 0; i < CST_GAP_REASON_COUNT; i++)
		json_number(json, cst_gap_reason_name(i), totals.gaps[i]);
	json_end(json);
	cst_decoder_explain_empty(summary->decoder, source, &reason);
	json_text(json, "empty_reason", reason ? cst_error_message(reason) : NULL);
}

static void write_properties(struct json *json, const struct summary *summary)
{
	const char *name, *value;

	json_object(json, "properties");
	json_lines(json, 4);
	for (size_t i = 0; (name = cst_capture_property(summary->capture, i, &value)); i++)
		json_pair(json, name, value);
	json_end(json);
}

static void write_sources(struct json *json, const struct summary *summary)
{
	const struct cst_source *source;

	begin_list(json, "sources");
	for (size_t i = 0; (source = cst_capture_source(summary->capture, i)); i++) {
		json_object(json, NULL);
		json_text(json, "name", source->name);
		json_number(json, "id", source->trace_id);
		json_optional(json, "cpu", source->cpu >= 0, source->cpu);
		json_text(json, "protocol", cst_protocol_name(source->unit.protocol));
		write_totals(json, summary, i);
		json_end(json);
	}
	json_end(json);
}

static void write_images(struct json *json, const struct summary *summary)
{
	const struct cst_image *image;

	begin_list(json, "images");
	for (size_t i = 0; (image = cst_capture_image(summary->capture, i)); i++) {
		uint64_t gaps;
		enum image_status status = image_status(&summary->image_gaps, image, &gaps);

		json_object(json, NULL);
		json_text(json, "path", cst_image_path(image));
		json_text(json, "build_id", cst_image_build_id(image));
		json_text(json, "file", cst_image_file(image));
		json_text(json, "status", image_status_name(status));
		json_number(json, "gaps", gaps);
		json_end(json);
	}
	json_end(json);
}

static void write_faults(struct json *json, const struct summary *summary)
{
	const struct cst_image_fault *fault;

	begin_list(json, "image_faults");
	for (size_t i = 0; (fault = cst_decoder_image_fault(summary->decoder, i)); i++) {
		cleanup_free char *text = fault_describe(fault);

		json_object(json, NULL);
		json_text(json, "reason", cst_gap_reason_name(fault->reason));
		json_text(json, "image", fault->image ? cst_image_path(fault->image) : NULL);
		json_hex(json, "first_address", fault->first_address);
		json_number(json, "gaps", fault->count);
		json_text(json, "message", text);
		json_end(json);
	}
	json_end(json);
}

static void write_warnings(struct json *json, const struct summary *summary)
{
	const char *warning;

	begin_list(json, "warnings");
	for (size_t i = 0; (warning = cst_capture_warning(summary->capture, i)); i++)
		json_text(json, NULL, warning);
	json_end(json);
}

void summary_write_json(struct writer *out, const struct summary *summary)
{
	const struct cst_capture *capture = summary->capture;
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_lines(&json, 2);
	json_text(&json, "capture", summary->path);
	json_text(&json, "format", cst_capture_format(capture));
	json_number(&json, "trace_bytes", cst_capture_trace_bytes(capture));
	json_number(&json, "fragments", cst_capture_fragment_count(capture));
	json_bool(&json, "filtered", cst_capture_is_filtered(capture));
	json_bool(&json, "sampled", cst_capture_is_sampled(capture));
	write_totals(&json, summary, CST_ALL_SOURCES);
	write_properties(&json, summary);
	write_sources(&json, summary);
	write_images(&json, summary);
	write_faults(&json, summary);
	write_warnings(&json, summary);
	json_end(&json);
}
