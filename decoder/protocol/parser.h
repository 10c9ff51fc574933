/* SPDX-License-Identifier: Apache-2.0 */
/* Feeds any protocol with bytes that arrive in pieces of any size. */
#pragma once

#include "common/util/error.h"
#include "decoder/protocol/protocols.h"

/* Plain data, like the protocol's state. */
struct parser {
	const struct protocol *protocol;
	union protocol_state state;
	struct thinning thinning; /* the caller may set it for one feed */
	uint8_t held[MAX_PACKET_SIZE]; /* the start of a packet */
	uint8_t held_count;
	bool has_synced;
	bool has_skipped; /* trace, before the first sync */
};

/* Zeros are padding, and not trace. */
static inline bool holds_trace(const uint8_t *bytes, size_t size)
{
	return size && (bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0);
}

/* @unit must have a known protocol. */
void parser_init(struct parser *parser, const struct cst_unit *unit, struct flow_rules *rules);
void parser_init_listing(struct parser *parser, const struct cst_unit *unit);
/* After either of those: the first byte follows a loss, and may lie inside a packet. */
void parser_lose_place(struct parser *parser);

/* Appends to @elements. False when memory runs out. */
bool parser_feed(struct parser *parser, const uint8_t *bytes, size_t size, element_list *elements);

/* Ends the trace: what was held back, then a gap if it stops inside a packet. */
bool parser_finish(struct parser *parser, element_list *elements);

/*
 * After parser_init_listing(): parses one packet from *@bytes and steps over it, with its own
 * elements in
 * @elements, which needs room for MAX_PACKET_ELEMENTS. Its first MAX_PACKET_SIZE bytes go to
 * @copy. False once the input is used up.
 */
bool parser_next_packet(struct parser *parser, const uint8_t **bytes, size_t *size,
			struct packet *packet, uint8_t *copy, element_list *elements);
