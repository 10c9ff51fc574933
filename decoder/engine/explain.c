/* SPDX-License-Identifier: Apache-2.0 */
/* Says at which stage an empty decode lost its trace. */
#include "decoder/engine/explain.h"

#include <inttypes.h>

#include "decoder/engine/decoder-private.h"
#include "decoder/input/id-census.h"

enum { CENSUS_BYTES = 16 << 20 };

#define empty(error, ...) error_create(error, CST_ERROR_EMPTY, 0, __VA_ARGS__)

/* The sources in question, taken together. */
struct empty_evidence {
	const struct cst_decoder *decoder;
	size_t source;
	struct cst_totals totals;
	bool is_selected, has_buffer_bytes, has_hidden, has_data_trace, has_instruction_trace;
	bool has_thread_ids, is_cut_by_time;
	bool has_itm;
};

static bool is_asked(const struct empty_evidence *evidence, const struct source_decoder *source)
{
	return evidence->source == CST_ALL_SOURCES || evidence->source == source->fragments.source;
}

static bool has_buffer_bytes(const struct fragment_list *fragments)
{
	for (struct trace_position position = fragment_list_from(fragments, 0);
	     position_is_before(position, fragment_list_end(fragments));
	     position = fragment_list_from(fragments, position.fragment + 1))
		if (fragments->capture->fragments.items[position.fragment].size)
			return true;
	return false;
}

static void note_unit(struct empty_evidence *evidence, const struct cst_unit *unit,
		      const struct flow_rules *rules)
{
	evidence->has_thread_ids |= rules->thread_id != THREAD_ID_NONE;
	evidence->has_data_trace |= rules->has_data_trace;
	evidence->has_instruction_trace |= rules->waypoints != 0;
	evidence->has_itm |= unit->protocol == CST_PROTOCOL_ITM;
}

static struct empty_evidence gather(const struct cst_decoder *decoder, size_t index)
{
	struct empty_evidence evidence = { .decoder = decoder, .source = index };

	cst_decoder_totals(decoder, index, &evidence.totals);
	array_for_each(source, &decoder->selected) {
		if (!is_asked(&evidence, *source))
			continue;
		evidence.is_selected = true;
		evidence.is_cut_by_time |= (*source)->fragments.has_end;
		evidence.has_buffer_bytes |= has_buffer_bytes(&(*source)->fragments);
		evidence.has_hidden |= (*source)->has_hidden;
		note_unit(&evidence,
			  &cst_capture_source(decoder->capture, (*source)->fragments.source)->unit,
			  &(*source)->rules);
	}
	return evidence;
}

/* From the start of the capture; bytes that cannot be read are not counted. */
static void find_ids(const struct empty_evidence *evidence, bool *has_bytes)
{
	const struct cst_capture *capture = evidence->decoder->capture;
	uint64_t budget = CENSUS_BYTES;

	array_for_each(fragment, &capture->fragments) {
		enum cst_framing framing = capture->buffers.items[fragment->buffer].framing;
		struct frame_census census;

		if (framing == CST_FRAMING_NONE ||
		    (evidence->source != CST_ALL_SOURCES &&
		     !fragment_list_has_buffer(
			     &evidence->decoder->sources[evidence->source].fragments,
			     fragment->buffer)))
			continue;
		id_census_take(capture, fragment, budget, &census, NULL);
		budget -= MIN(budget, fragment->size);
		for (int id = 1; id < 0x70; id++)
			has_bytes[id] |= census.bytes[id] != 0;
	}
}

/* @text has room for every ID. */
static const char *list_ids(const bool *is_listed, char *text)
{
	char *end = text;

	*end = '\0';
	for (int id = 0; id < TRACE_ID_COUNT; id++)
		if (is_listed[id])
			end += sprintf(end, "%s0x%02x", end > text ? ", " : "", id);
	return text;
}

static int explain_wrong_ids(const struct empty_evidence *evidence, struct cst_error **error)
{
	const struct cst_capture *capture = evidence->decoder->capture;
	bool wanted[TRACE_ID_COUNT] = { 0 }, found[TRACE_ID_COUNT] = { 0 };
	char wanted_text[8 * TRACE_ID_COUNT], found_text[8 * TRACE_ID_COUNT];

	array_for_each(source, &evidence->decoder->selected)
		if (is_asked(evidence, *source))
			wanted[cst_capture_source(capture, (*source)->fragments.source)->trace_id %
			       TRACE_ID_COUNT] = true;
	find_ids(evidence, found);
	list_ids(wanted, wanted_text);
	if (!*list_ids(found, found_text)) {
		empty(error, "no bytes for trace ID %s, nor for any other", wanted_text);
		return error_hint(error, "check that the source was enabled and reached this sink, "
					 "and that the buffer holds formatter frames");
	}
	empty(error, "no bytes for trace ID %s; the buffer has bytes for %s", wanted_text,
	      found_text);
	return error_hint(error, "if this source ran, correct the trace ID in its registers");
}

static int explain_images(const struct empty_evidence *evidence, struct cst_error **error)
{
	const struct cst_image_fault *fault = cst_decoder_image_fault(evidence->decoder, 0);
	const char *problem = fault->image ? cst_image_problem(fault->image) : NULL;

	if (!evidence->totals.gaps[CST_GAP_NO_IMAGE]) {
		empty(error, "the image is not the code that ran, from 0x%" PRIx64 " on",
		      fault->first_address);
		return error_hint(error, "supply the build that was traced, at its load address");
	}
	if (!fault->image && !fault->is_unmapped)
		return error_set(error, CST_ERROR_EMPTY, "no image for 0x%" PRIx64 ": %s",
				 fault->first_address, fault->detail);
	empty(error, "no image for the traced addresses, such as 0x%" PRIx64 "%s%s",
	      fault->first_address, fault->image ? " in " : "",
	      fault->image ? cst_image_path(fault->image) : "");
	return error_hint(
		error, "%s",
		problem ? problem
			: "supply the code with --image FILE[@ADDRESS], --maps or --vmlinux");
}

static int explain_bytes(const struct empty_evidence *evidence, struct cst_error **error)
{
	const struct cst_totals *totals = &evidence->totals;

	if (totals->gaps[CST_GAP_BAD_PACKET]) {
		empty(error, "bad packets, and no instruction between them");
		return error_hint(error, "check the protocol and the unit's registers");
	}
	if (!totals->syncs && (evidence->has_instruction_trace || totals->gaps[CST_GAP_WRAPPED])) {
		empty(error, "no sync packet in %" PRIu64 " bytes of trace", totals->bytes);
		if (evidence->has_itm && !evidence->has_instruction_trace)
			return error_hint(error,
					  "an ITM needs none, but these bytes do not read as its "
					  "packets; check the protocol and the trace ID");
		return error_hint(error, "check the protocol and the framing, or record with a "
					 "larger buffer or a shorter sync period");
	}
	if (totals->gaps[CST_GAP_UNKNOWN_PATH]) {
		empty(error, "instructions ran, but the trace never says where");
		return error_hint(error, "check the unit's registers, or record for longer");
	}
	if (totals->gaps[CST_GAP_WRAPPED]) {
		empty(error,
		      "no instruction after a sync packet; the trace before it cannot be read");
		return error_hint(error, "record with a larger buffer or a shorter sync period");
	}
	empty(error, "only sync packets%s: the unit traced nothing",
	      evidence->has_data_trace ? " and data trace, which is not decoded" : "");
	return error_hint(error, "check the filters and exception levels that it was given; "
				 "`cstrace doctor` tests them on the board");
}

static int explain_selection(struct cst_error **error)
{
	empty(error, "all of the trace is of other threads or other times");
	return error_hint(error, "check --pid, --tid and --time");
}

int explain_source_bytes(const struct cst_totals *totals, const struct cst_unit *unit,
			 const struct flow_rules *rules, struct cst_error **error)
{
	struct empty_evidence evidence = { .totals = *totals };

	note_unit(&evidence, unit, rules);
	return explain_bytes(&evidence, error);
}

int cst_decoder_explain_empty(const struct cst_decoder *decoder, size_t source,
			      struct cst_error **error)
{
	struct empty_evidence evidence = gather(decoder, source);
	const struct cst_capture *capture = decoder->capture;
	const struct cst_totals *totals = &evidence.totals;

	if (totals->instructions || totals->messages)
		return 0;
	if (decoder->narrowing.end)
		return error_set(error, CST_ERROR_EMPTY,
				 "no instruction of the chosen call ran here");
	if (capture->why_empty && !cst_capture_trace_bytes(capture))
		return error_set(error, CST_ERROR_EMPTY, "no trace bytes: %s", capture->why_empty);
	if (!evidence.is_selected) {
		empty(error, capture->sources.count ? "no trace source is selected"
						    : "the capture has no trace source");
		return error_hint(error, "`cstrace info` lists the sources and their CPUs");
	}
	if (evidence.is_cut_by_time && !totals->bytes)
		return explain_selection(error);
	if (!evidence.has_buffer_bytes) {
		empty(error, "no trace bytes: %s", capture->why_empty ?: "the buffer is empty");
		return error_hint(error, "check that the sink was enabled before the source, and "
					 "was read after both had stopped");
	}
	if (!totals->bytes)
		return explain_wrong_ids(&evidence, error);
	if (totals->gaps[CST_GAP_NO_IMAGE] || totals->gaps[CST_GAP_IMAGE_MISMATCH])
		return explain_images(&evidence, error);
	if (!evidence.has_hidden)
		return explain_bytes(&evidence, error);
	if (!evidence.has_thread_ids &&
	    (capture->selection.pids.count || capture->selection.tids.count)) {
		empty(error,
		      "nothing is known to be of those threads: the trace has no thread IDs");
		return error_hint(error, "leave out --pid and --tid");
	}
	return explain_selection(error);
}
