/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/frozen-clock.h"

#include "decoder/protocol/source-parser.h"

/* A clock that runs shows it within the first piece or two, so this costs next to nothing. */
enum { PIECE_SIZE = 1024, SAMPLE_SIZE = 64 << 10, FRAGMENTS_AT_EACH_END = 4 };

struct clock_sample {
	element_list elements;
	uint64_t first;
	size_t count;
	bool has_ticked;
};

static void note_timestamps(struct clock_sample *sample)
{
	array_for_each(element, &sample->elements) {
		if (element->kind != ELEMENT_TIMESTAMP)
			continue;
		if (sample->count++ == 0)
			sample->first = element->value;
		sample->has_ticked |= element->value != sample->first;
	}
	sample->elements.count = 0;
}

/* A failure to read only ends the sample. Decoding reports it. */
static void sample_source(struct clock_sample *sample, const struct cst_capture *capture,
			  const struct fragment *fragment, const struct cst_unit *unit)
{
	uint64_t end = MIN(fragment->size, (uint64_t)SAMPLE_SIZE);
	struct source_parser parser;
	struct flow_rules rules;

	source_parser_init(&parser, unit, capture->buffers.items[fragment->buffer].framing, 0,
			   &rules);
	for (uint64_t at = 0; at < end && rules.has_timestamps && !sample->has_ticked;
	     at += PIECE_SIZE) {
		size_t size = MIN(end - at, (uint64_t)PIECE_SIZE);
		uint8_t bytes[PIECE_SIZE];

		if (capture_read(capture, fragment, at, bytes, size, NULL) < 0 ||
		    source_parser_feed(&parser, bytes, size, &sample->elements) < 0)
			return;
		note_timestamps(sample);
	}
}

static void sample_fragment(struct clock_sample *sample, const struct cst_capture *capture,
			    const struct fragment *fragment)
{
	array_for_each(index, &capture->buffers.items[fragment->buffer].sources) {
		const struct source *source = &capture->sources.items[*index];

		if (source->is_selected && !sample->has_ticked)
			sample_source(sample, capture, fragment, &source->public.unit);
	}
}

bool capture_has_frozen_clock(const struct cst_capture *capture)
{
	size_t count = capture->fragments.count;
	struct clock_sample sample = { 0 };

	for (size_t i = 0; i < count && !sample.has_ticked; i++) {
		if (i == FRAGMENTS_AT_EACH_END && count > 2 * FRAGMENTS_AT_EACH_END)
			i = count - FRAGMENTS_AT_EACH_END;
		sample_fragment(&sample, capture, &capture->fragments.items[i]);
	}
	array_free(&sample.elements);
	return sample.count > 1 && !sample.has_ticked;
}
