/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/source-parser.h"

/* Small enough for the deframed bytes to be in the cache when the parser reads them. */
enum { DEFRAMED_AT_ONCE = 4096 };

void source_parser_init(struct source_parser *source, const struct cst_unit *unit,
			enum cst_framing framing, uint64_t offset, struct flow_rules *rules)
{
	source->unit = *unit;
	deframer_init(&source->deframer, framing, cst_unit_trace_id(unit), offset);
	parser_init(&source->parser, unit, rules);
	/* Whoever starts in the middle has chosen to, so the bytes before a sync are no loss. */
	source->parser.has_synced = offset != 0;
	if (offset)
		parser_lose_place(&source->parser);
}

bool source_parser_lose(struct source_parser *source, enum cst_gap_reason reason,
			const char *detail, element_list *elements)
{
	struct flow_rules rules;

	/* A packet that the loss cut short is part of it. */
	source->parser.held_count = 0;
	if (!parser_finish(&source->parser, elements) || !array_reserve(elements, 1))
		return false;
	element_add_gap(elements, reason, detail);
	parser_init(&source->parser, &source->unit, &rules);
	parser_lose_place(&source->parser);
	/* The gap for damage also stands for the bytes from there to the next sync. */
	source->parser.has_synced = reason == CST_GAP_BAD_PACKET;
	return true;
}

ssize_t source_parser_feed(struct source_parser *source, const uint8_t *bytes, size_t size,
			   element_list *elements)
{
	uint8_t own[DEFRAMED_AT_ONCE + DEFRAMER_SLACK];
	size_t own_count = 0;

	if (source->deframer.framing == CST_FRAMING_NONE)
		return parser_feed(&source->parser, bytes, size, elements) ? (ssize_t)size : -1;
	while (size) {
		struct deframed done = deframer_run(&source->deframer, bytes,
						    MIN(size, (size_t)DEFRAMED_AT_ONCE), own);

		if (done.produced && !parser_feed(&source->parser, own, done.produced, elements))
			return -1;
		if (done.barrier && !source_parser_lose(source, CST_GAP_WRAPPED,
							"the sink marked a loss here", elements))
			return -1;
		own_count += done.produced;
		bytes += done.used;
		size -= done.used;
	}
	return own_count;
}

bool source_parser_finish(struct source_parser *source, element_list *elements)
{
	return parser_finish(&source->parser, elements);
}
