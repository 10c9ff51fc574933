/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/parser.h"

void parser_init(struct parser *parser, const struct cst_unit *unit, struct flow_rules *rules)
{
	memset(parser, 0, sizeof(*parser));
	memset(rules, 0, sizeof(*rules));
	parser->protocol = protocol_find(unit->protocol);
	parser->protocol->init(&parser->state, unit, rules);
}

void parser_init_listing(struct parser *parser, const struct cst_unit *unit)
{
	struct flow_rules rules;

	parser_init(parser, unit, &rules);
	if (parser->protocol->prepare_listing)
		parser->protocol->prepare_listing(&parser->state);
}

void parser_lose_place(struct parser *parser)
{
	if (parser->protocol->lose_place)
		parser->protocol->lose_place(&parser->state);
}

static void set_held(struct parser *parser, const uint8_t *bytes, size_t size)
{
	memset(parser->held, 0, sizeof(parser->held));
	memcpy(parser->held, bytes, size);
	parser->held_count = size;
}

/* Parses from the held bytes and the input together. @joined has room for MAX_PACKET_SIZE. */
static const uint8_t *parse_one(struct parser *parser, const uint8_t **bytes, size_t *size,
				struct packet *packet, uint8_t *joined, element_list *elements)
{
	size_t held = parser->held_count, available = *size, taken;
	const uint8_t *start = *bytes;

	if (held) {
		available = MIN(held + *size, (size_t)MAX_PACKET_SIZE);
		memcpy(joined, parser->held, held);
		if (available > held)
			memcpy(joined + held, *bytes, available - held);
		start = joined;
	}
	if (!available)
		return NULL;
	*packet = (struct packet){ 0 };
	if (parser->protocol->parse(&parser->state, start, available, packet, elements)) {
		taken = packet->used > held ? packet->used - held : 0;
		if (held)
			set_held(parser, joined + packet->used - taken,
				 held + taken - packet->used);
	} else {
		taken = available - held;
		set_held(parser, start, available);
		start = NULL;
	}
	*bytes += taken;
	*size -= taken;
	return start;
}

bool parser_next_packet(struct parser *parser, const uint8_t **bytes, size_t *size,
			struct packet *packet, uint8_t *copy, element_list *elements)
{
	const uint8_t *start = parse_one(parser, bytes, size, packet, copy, elements);

	if (start && start != copy)
		memcpy(copy, start, MIN(packet->size, (uint32_t)MAX_PACKET_SIZE));
	return start != NULL;
}

/* Trace that starts in mid-stream has lost its beginning. The gap goes before element @first. */
static void watch_for_first_sync(struct parser *parser, const struct packet *packet,
				 const uint8_t *start, element_list *elements, size_t first)
{
	if (packet->is_skipped) {
		parser->has_skipped |= !packet->is_padding && holds_trace(start, packet->used);
		return;
	}
	if (parser->has_skipped) {
		element_list before = { elements->items, first, elements->capacity };

		memmove(&elements->items[first + 1], &elements->items[first],
			(elements->count++ - first) * sizeof(struct element));
		element_add_gap(&before, CST_GAP_WRAPPED, "trace before the first sync point");
	}
	parser->has_synced = true;
	parser->has_skipped = false;
}

bool parser_feed(struct parser *parser, const uint8_t *bytes, size_t size, element_list *elements)
{
	uint8_t joined[MAX_PACKET_SIZE];
	struct packet packet;

	for (;;) {
		const uint8_t *start;
		size_t first;

		if (!array_reserve(elements, size * MAX_BYTE_ELEMENTS + 2 * MAX_PACKET_ELEMENTS))
			return false;
		if (parser->protocol->parse_run && parser->has_synced && !parser->held_count) {
			size_t used = parser->protocol->parse_run(&parser->state, bytes, size,
								  &parser->thinning, elements);

			bytes += used;
			size -= used;
		}
		first = elements->count;
		start = parse_one(parser, &bytes, &size, &packet, joined, elements);
		if (!start)
			return true;
		if (!parser->has_synced)
			watch_for_first_sync(parser, &packet, start, elements, first);
	}
}

bool parser_finish(struct parser *parser, element_list *elements)
{
	if (!array_reserve(elements, MAX_PACKET_ELEMENTS + 1))
		return false;
	if (parser->protocol->flush)
		parser->protocol->flush(&parser->state, elements);
	if (parser->has_skipped)
		element_add_gap(elements, CST_GAP_WRAPPED, "trace with no sync point");
	else if (parser->has_synced && holds_trace(parser->held, parser->held_count))
		element_add_gap(elements, CST_GAP_TRUNCATED, "the trace ends inside a packet");
	return true;
}
