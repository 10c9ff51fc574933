/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/protocol/script.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/engine/packet-fields.h"

size_t bytes_from_hex(const char *hex, uint8_t *bytes)
{
	size_t size = 0;

	for (char *end; hex[strspn(hex, " ")]; hex = end) {
		bytes[size++] = strtoul(hex, &end, 16);
		assert_ptr_not_equal(end, hex);
	}
	return size;
}

struct cst_unit etm3_unit(enum cst_protocol protocol, uint32_t etmcr)
{
	struct cst_unit unit;

	cst_unit_init(&unit, protocol);
	unit.registers[CST_ETMCR] = etmcr;
	return unit;
}

static void print_field(FILE *out, const struct cst_field *field)
{
	fprintf(out, field->type == CST_FIELD_FLAG ? " %s" : " %s=", field->name);
	if (field->type == CST_FIELD_HEX)
		fprintf(out, "0x%" PRIx64, field->value);
	else if (field->type == CST_FIELD_DECIMAL)
		fprintf(out, "%" PRIu64, field->value);
	else if (field->type == CST_FIELD_TEXT)
		fputs(field->text, out);
	for (uint32_t i = 0; i < field->count; i++)
		fputc("NE"[BIT(field->value, i)], out);
}

static void print_packet(FILE *out, const struct packet *packet, element_list *elements)
{
	struct field_list fields = { .count = 0 };

	if (packet->label)
		packet_fields_add(&fields, packet->label, CST_FIELD_HEX, packet->value);
	array_for_each(element, elements)
		fields_add_element(&fields, element);
	fprintf(out, "%s%s", ftell(out) ? "; " : "", packet->name);
	for (size_t i = 0; i < fields.count; i++)
		if (strcmp(fields.items[i].name, "why") != 0)
			print_field(out, &fields.items[i]);
}

/* A byte at a time, so that every packet is also tried cut short. */
static void print_packets(FILE *out, struct parser *parser, const char *hex)
{
	struct element items[MAX_PACKET_ELEMENTS];
	element_list elements = { items, 0, COUNT_OF(items) };
	uint8_t bytes[64], copy[MAX_PACKET_SIZE];
	size_t count = bytes_from_hex(hex, bytes);
	struct packet packet;

	for (const uint8_t *at = bytes; at < bytes + count;)
		for (size_t size = 1;
		     parser_next_packet(parser, &at, &size, &packet, copy, &elements);
		     elements.count = 0)
			print_packet(out, &packet, &elements);
}

void check_script(struct cst_unit unit, const struct script_row *rows)
{
	struct parser parser;

	parser_init_listing(&parser, &unit);
	for (; rows->hex; rows++) {
		char text[512] = "";
		FILE *out = fmemopen(text, sizeof(text), "w");

		assert_non_null(out);
		print_packets(out, &parser, rows->hex);
		fclose(out);
		if (rows->expected && strcmp(text, rows->expected) != 0)
			fail_msg("%s is\n  %s\nand not\n  %s", rows->hex, text, rows->expected);
	}
}
