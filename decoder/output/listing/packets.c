/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/packets.h"

#include <stdio.h>

#include "decoder/output/escape.h"

enum {
	BATCH = 4096,
	/* Names and texts are the library's own constants. */
	TEXT_ROOM = 128,
	FIELD_ROOM = 2 * TEXT_ROOM + 8,
	START_ROOM = 2 * DIGITS_ROOM + 3 * CST_PACKET_MAX_BYTES + TEXT_ROOM + 16,
};

/* They are too short for a library call to pay. */
static char *put_text(char *at, const char *text)
{
	for (const char *end = at + TEXT_ROOM; *text && at < end;)
		*at++ = *text++;
	return at;
}

static char *put_byte(char *at, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";

	at[0] = digits[byte >> 4];
	at[1] = digits[byte & 0xf];
	return at + 2;
}

static char *put_bytes(char *at, const struct cst_packet *packet)
{
	for (size_t i = 0; i < MIN(packet->size, CST_PACKET_MAX_BYTES); i++) {
		if (i)
			*at++ = ' ';
		at = put_byte(at, packet->bytes[i]);
	}
	return packet->size > CST_PACKET_MAX_BYTES ? put_literal(at, " ...") : at;
}

static char *put_field(char *at, const struct cst_field *field)
{
	at = put_text(at, field->name);
	if (field->type == CST_FIELD_FLAG)
		return at;
	*at++ = '=';
	switch (field->type) {
	case CST_FIELD_ATOMS:
		for (uint32_t i = 0; i < field->count; i++)
			*at++ = "NE"[BIT(field->value, i)];
		return at;
	case CST_FIELD_DECIMAL:
		return put_decimal(at, field->value);
	case CST_FIELD_TEXT:
		if (!strchr(field->text, ' '))
			return put_text(at, field->text);
		return put_literal(put_text(put_literal(at, "\""), field->text), "\"");
	default:
		return put_hex(at, field->value);
	}
}

static void write_heading(struct packet_listing *listing, const struct cst_packet *packet)
{
	struct writer *writer = listing->writer;

	listing->source = cst_capture_source(listing->capture, packet->source);
	listing->source_index = packet->source;
	listing->fragment = packet->fragment;
	listing->id_column_size = snprintf(listing->id_column, sizeof(listing->id_column),
					   "\t0x%x\t", listing->source->trace_id);
	writer_style(writer, STYLE_HEADING);
	writer_format(writer, "# fragment %zu, ID 0x%x, %s, ", packet->fragment,
		      listing->source->trace_id, cst_protocol_name(listing->source->unit.protocol));
	writer_text(writer, listing->source->name);
	writer_style(writer, STYLE_PLAIN);
	writer_char(writer, '\n');
}

/* All that follows the ID. */
static char *put_packet(char *at, const struct cst_packet *packet)
{
	at = put_literal(put_bytes(at, packet), "\t");
	at = put_text(at, packet->name);
	for (size_t i = 0; i < packet->field_count; i++) {
		*at++ = i ? ' ' : '\t';
		at = put_field(at, &packet->fields[i]);
	}
	return put_literal(at, "\n");
}

static char *put_atom_packet(char *at, const struct cst_packet *packet, struct atom_line *line)
{
	const struct cst_field *atoms = &packet->fields[0];
	size_t size;

	if (LIKELY(line->name == packet->name && line->atoms == atoms->value &&
		   line->atom_count == atoms->count)) {
		memcpy(at, line->text, sizeof(line->text));
		return at + line->size;
	}
	size = put_packet(at, packet) - at;
	if (size <= sizeof(line->text)) {
		*line = (struct atom_line){ packet->name, atoms->value, atoms->count, size, "" };
		memcpy(line->text, at, size);
	}
	return at + size;
}

static void write_packet(struct packet_listing *listing, const struct cst_packet *packet)
{
	char *at = writer_reserve(listing->writer, START_ROOM + packet->field_count * FIELD_ROOM);

	at = put_hex(at, packet->offset);
	memcpy(at, listing->id_column, sizeof(listing->id_column));
	at += listing->id_column_size;
	if (packet->size == 1 && packet->field_count == 1 &&
	    packet->fields[0].type == CST_FIELD_ATOMS)
		at = put_atom_packet(at, packet, &listing->atom_lines[packet->bytes[0]]);
	else
		at = put_packet(at, packet);
	writer_commit(listing->writer, at);
}

int packet_listing_write(struct packet_listing *listing, struct cst_packet_reader *reader,
			 struct cst_error **error)
{
	const struct cst_packet *packet;

	/* The next packet of live trace may be long in coming. */
	for (int left = cst_capture_is_live(listing->capture) ? 1 : BATCH; left; left--) {
		int result = cst_packet_reader_next(reader, &packet, error);

		if (result <= 0)
			return result;
		if (!listing->source || packet->source != listing->source_index ||
		    packet->fragment != listing->fragment)
			write_heading(listing, packet);
		write_packet(listing, packet);
	}
	return writer_check(listing->writer, error) < 0 ? -1 : 1;
}
