/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/packet.h"

#include <string.h>

#include "common/util/cleanup.h"

static int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static void add_to_body(struct packet_parser *parser, char byte)
{
	parser->sum += (uint8_t)byte;
	if (parser->size < PACKET_SIZE_LIMIT)
		parser->body[parser->size++] = byte;
	else
		parser->is_damaged = true;
}

enum packet_event packet_parser_feed(struct packet_parser *parser, char byte)
{
	if (byte == '$') {
		parser->state = PARSER_BODY;
		parser->size = parser->sum = 0;
		parser->is_damaged = false;
		return PACKET_INCOMPLETE;
	}
	switch (parser->state) {
	case PARSER_OUTSIDE:
		return byte == '-' ? PACKET_REPEAT : PACKET_INCOMPLETE;
	case PARSER_BODY:
		if (byte == '#')
			parser->state = PARSER_SUM_HIGH;
		else
			add_to_body(parser, byte);
		return PACKET_INCOMPLETE;
	case PARSER_SUM_HIGH:
		parser->is_damaged |= digit_value(byte) != parser->sum >> 4;
		parser->state = PARSER_SUM_LOW;
		return PACKET_INCOMPLETE;
	default:
		parser->is_damaged |= digit_value(byte) != (parser->sum & 0xf);
		parser->state = PARSER_OUTSIDE;
		parser->body[parser->size] = '\0';
		return parser->is_damaged ? PACKET_DAMAGED : PACKET_COMPLETE;
	}
}

void packet_write(FILE *out, const char *body, size_t size)
{
	uint8_t sum = 0;

	fputc('$', out);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = body[i];

		if (byte && strchr("$#}*", byte)) {
			sum += fputc('}', out);
			byte ^= 0x20;
		}
		sum += fputc(byte, out);
	}
	fprintf(out, "#%02x", sum);
}

void packet_write_hex(FILE *out, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fprintf(out, "%02x", ((const uint8_t *)bytes)[i]);
}

void packet_write_little_endian(FILE *out, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fprintf(out, "%02x", (uint8_t)(number >> 8 * i));
}

bool packet_take(const char **text, const char *prefix)
{
	size_t size = strlen(prefix);

	if (strncmp(*text, prefix, size) != 0)
		return false;
	*text += size;
	return true;
}

bool packet_take_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; digit_value(**text) >= 0; ++*text) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | digit_value(**text);
	}
	return *text != start;
}

bool packet_take_pair(const char **text, uint64_t *first, uint64_t *second)
{
	return packet_take_number(text, first) && packet_take(text, ",") &&
	       packet_take_number(text, second);
}

bool packet_take_thread(const char **text, uint32_t *thread)
{
	uint64_t number = 0;

	if (!packet_take(text, "-1") && (!packet_take_number(text, &number) || number > UINT32_MAX))
		return false;
	*thread = number;
	return true;
}

char *packet_decode_text(const char *text)
{
	cleanup_free char *decoded = calloc(strlen(text) / 2 + 1, 1);

	for (char *at = decoded; at && *text; text += 2) {
		int high = digit_value(text[0]), low = digit_value(text[1]);

		if (high < 0 || low < 0)
			return NULL;
		*at++ = (char)(high << 4 | low);
	}
	return TAKE(decoded);
}
