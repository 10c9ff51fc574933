/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the bytes of a buffer into one source's elements: the deframer and the parser, joined. */
#pragma once

#include <sys/types.h>

#include "decoder/frame/deframer.h"
#include "decoder/protocol/parser.h"

/* Plain data, so that two of them compare as bytes. */
struct source_parser {
	struct cst_unit unit;
	struct deframer deframer;
	struct parser parser;
};

/* @offset is where in the buffer the first input lies. @unit must have a known protocol. */
void source_parser_init(struct source_parser *source, const struct cst_unit *unit,
			enum cst_framing framing, uint64_t offset, struct flow_rules *rules);

/*
 * Appends to @elements, with a gap wherever the frames show a loss. Returns how many of the bytes
 * were this source's, or -1 when memory runs out.
 */
ssize_t source_parser_feed(struct source_parser *source, const uint8_t *bytes, size_t size,
			   element_list *elements);
/* Adds a gap here, and waits for the next sync point. False when memory runs out. */
bool source_parser_lose(struct source_parser *source, enum cst_gap_reason reason,
			const char *detail, element_list *elements);
/* Ends the trace. False when memory runs out. */
bool source_parser_finish(struct source_parser *source, element_list *elements);
