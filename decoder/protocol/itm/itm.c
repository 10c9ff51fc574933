/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/itm/itm.h"

#include "decoder/protocol/itm/boundaries.h"
#include "decoder/protocol/sync.h"

enum {
	TIME_LOW_WIDTH = 26,
	TIME_WRAPPED = 1 << 27,
	PORTS_PER_PAGE = 32,
};

static void itm_init(void *opaque, const struct cst_unit *unit, struct flow_rules *rules)
{
	struct itm *itm = opaque;
	uint32_t control = unit->registers[CST_ITMTCR];

	itm->prescale_shift = 2 * BITS(control, 9, 8);
	/* Firmware seldom turns syncs on. Without them the first byte is all there is to go by. */
	itm->sends_no_sync = itm_sends_no_sync(unit);
	itm->places = itm->sends_no_sync ? ITM_AT_HEADER : ITM_ANYWHERE;
	itm->has_one_page = unit->profile == CST_PROFILE_M;
	rules->has_timestamps = control & ITMTCR_GLOBAL_TIME;
}

static const char *parse_message(struct itm *itm, struct byte_reader *reader, uint8_t header,
				 element_list *elements)
{
	struct cst_software *message = &element_add(elements, ELEMENT_SOFTWARE)->software;
	unsigned int size = itm_payload_size(header);

	itm->last_header = header;
	message->value = read_little_endian(reader, size);
	message->bits = (uint8_t)(8 * size);
	message->channel = header >> 3;
	if (header & 0x04) {
		message->kind = CST_SOFTWARE_DWT;
		return cst_message_name(message);
	}
	message->channel += itm->page * PORTS_PER_PAGE;
	return "stimulus";
}

/* It is the time since the last one, and on a clock of its own: a cycle count in all but name. */
static const char *parse_local_time(const struct itm *itm, struct byte_reader *reader,
				    uint8_t header, element_list *elements)
{
	uint64_t ticks = header & 0x80 ? read_update(reader, 28, 0) : BITS(header, 6, 4);

	element_add(elements, ELEMENT_CYCLES)->value = ticks << itm->prescale_shift;
	return (header & 0xb0) > 0x80 ? "local-timestamp-delayed" : "local-timestamp";
}

static void add_global_time(const struct itm *itm, element_list *elements)
{
	if (itm->has_time_high)
		element_add(elements, ELEMENT_TIMESTAMP)->value =
			itm->time_high << TIME_LOW_WIDTH | itm->time_low;
}

static const char *parse_time_low(struct itm *itm, struct byte_reader *reader,
				  struct packet *packet, element_list *elements)
{
	uint64_t field = read_update(reader, 28, itm->time_low);

	itm->time_low = BITS(field, TIME_LOW_WIDTH - 1, 0);
	packet->label = "low-bits";
	packet->value = itm->time_low;
	if (field & TIME_WRAPPED)
		itm->has_time_high = false;
	add_global_time(itm, elements);
	return "global-timestamp-1";
}

static const char *parse_time_high(struct itm *itm, struct byte_reader *reader,
				   element_list *elements)
{
	itm->time_high = read_update(reader, 64 - TIME_LOW_WIDTH, 0);
	itm->has_time_high = true;
	add_global_time(itm, elements);
	return "global-timestamp-2";
}

static const char *parse_extension(struct itm *itm, struct byte_reader *reader, uint8_t header,
				   struct packet *packet)
{
	packet->label = "value";
	packet->value = BITS(header, 6, 4);
	if (header & 0x80)
		packet->value |= read_update(reader, 29, 0) << 3;
	if (header & 0x84)
		return "extension";
	itm->page = (uint8_t)packet->value;
	return "port-page";
}

/* With no syncs to go by, a header that cannot be is the only sign of a lost byte. */
static bool is_ruled_out(const struct itm *itm, uint8_t header)
{
	return itm->sends_no_sync &&
	       (!itm_is_header(header) || (itm->has_one_page && itm_is_high_page(header)));
}

static const char *parse_body(struct itm *itm, struct byte_reader *reader, struct packet *packet,
			      element_list *elements)
{
	uint8_t header = read_byte(reader);

	if (is_ruled_out(itm, header))
		return NULL;
	if (header & 0x03)
		return parse_message(itm, reader, header, elements);
	if (header & 0x08)
		return parse_extension(itm, reader, header, packet);
	if (header == ITM_OVERFLOW) {
		element_add_gap(elements, CST_GAP_OVERFLOW, "the ITM dropped packets");
		return "overflow";
	}
	if (header == ITM_GLOBAL_TIME_LOW)
		return parse_time_low(itm, reader, packet, elements);
	if (header == ITM_GLOBAL_TIME_HIGH)
		return parse_time_high(itm, reader, elements);
	if (!(header & 0x04) && (header & 0xc0) != 0x80)
		return parse_local_time(itm, reader, header, elements);
	return NULL;
}

static void lose_place(void *state)
{
	struct itm *itm = state;

	itm->places = ITM_ANYWHERE;
	itm->page = 0;
	itm->has_time_high = false;
}

static void lose_sync(struct itm *itm, struct packet *packet, element_list *elements)
{
	element_add_gap(elements, CST_GAP_BAD_PACKET, "a reserved ITM header");
	lose_place(itm);
	*packet = (struct packet){ .name = "bad-packet" };
}

static void pass_over(struct itm *itm, const struct byte_reader *reader)
{
	for (size_t i = 0; itm->sends_no_sync && i < MIN(reader->used, reader->size); i++)
		itm->places = itm_places_after(itm->places, reader->bytes[i]);
}

static void parse_alignment(struct itm *itm, struct byte_reader *reader, struct packet *packet,
			    element_list *elements)
{
	enum alignment found = read_alignment(reader, packet);
	bool was_aligned = itm->places == ITM_AT_HEADER;

	/* Without syncs, the very next byte may start a packet. */
	if (itm->sends_no_sync && reader->bytes[0])
		reader->used = 1;
	if ((found == ALIGNMENT_OTHER || found == ALIGNMENT_SHORT) && was_aligned)
		lose_sync(itm, packet, elements);
	if (found == ALIGNMENT_FOUND || (found == ALIGNMENT_SHORT && was_aligned)) {
		itm->places = ITM_AT_HEADER;
		itm->page = itm->last_header = 0;
		element_add(elements, ELEMENT_SYNC);
	} else if (itm->places != ITM_AT_HEADER) {
		pass_over(itm, reader);
	}
}

/* After a bad packet, another message like the last is far likelier than a payload like it. */
static bool starts_packet(const struct itm *itm, uint8_t byte)
{
	return byte &&
	       (itm->places == ITM_AT_HEADER ||
		(itm->sends_no_sync && itm->places & ITM_AT_HEADER && byte == itm->last_header));
}

static bool itm_parse(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		      element_list *elements)
{
	struct byte_reader reader = { bytes, size, 0 };
	size_t element_count = elements->count;
	struct itm next;

	memcpy(&next, state, sizeof(next));
	if (starts_packet(&next, bytes[0])) {
		next.places = ITM_AT_HEADER;
		packet->name = parse_body(&next, &reader, packet, elements);
		if (!packet->name)
			lose_sync(&next, packet, elements);
	} else {
		parse_alignment(&next, &reader, packet, elements);
	}
	if (reader_ran_out(&reader)) {
		elements->count = element_count;
		return false;
	}
	memcpy(state, &next, sizeof(next));
	packet->size = packet->used = (uint32_t)reader.used;
	return true;
}

const struct protocol itm_protocol = { .init = itm_init,
				       .parse = itm_parse,
				       .lose_place = lose_place };
