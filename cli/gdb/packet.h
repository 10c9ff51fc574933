/* SPDX-License-Identifier: Apache-2.0 */
/* The framing of gdb's remote protocol, "$BODY#CHECKSUM", and the fields within a body. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PACKET_SIZE_LIMIT 0x4000
#define PACKET_CTRL_C '\003'

enum packet_event {
	PACKET_INCOMPLETE,
	PACKET_COMPLETE,
	PACKET_DAMAGED, /* its checksum is wrong, or it is too long */
	PACKET_REPEAT, /* the client asks for the last reply again */
};

/* A zeroed one is between packets. */
struct packet_parser {
	enum { PARSER_OUTSIDE, PARSER_BODY, PARSER_SUM_HIGH, PARSER_SUM_LOW } state;
	size_t size;
	uint8_t sum;
	bool is_damaged;
	char body[PACKET_SIZE_LIMIT + 1]; /* a string, once the packet is complete */
};

enum packet_event packet_parser_feed(struct packet_parser *parser, char byte);
/* Writes @body as one packet, with the bytes escaped that the framing uses. */
void packet_write(FILE *out, const char *body, size_t size);
void packet_write_hex(FILE *out, const void *bytes, size_t size);
void packet_write_little_endian(FILE *out, uint64_t number, size_t size);

/* Each of these moves *@text past what it has read, or gives false. */
bool packet_take(const char **text, const char *prefix);
bool packet_take_number(const char **text, uint64_t *number);
/* "START,SIZE" */
bool packet_take_pair(const char **text, uint64_t *first, uint64_t *second);
/* "Any thread" and "all threads" both give 0. */
bool packet_take_thread(const char **text, uint32_t *thread);
/* Decodes hexadecimal into a new string. NULL if it is malformed. */
char *packet_decode_text(const char *text);
