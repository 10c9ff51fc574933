/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Numbers as text, for inner loops. Each function returns the end of its text, adds no NUL, and
 * may scribble on up to DIGITS_ROOM bytes from @at.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "common/util/macros.h"

#define DIGITS_ROOM 32

#define put_literal(at, text) ((char *)mempcpy(at, "" text, sizeof(text) - 1))

/* Eight digits at once: spread the nibbles over bytes, then lift those above 9 to letters. */
static ALWAYS_INLINE char *put_hex32(char *at, uint32_t value)
{
	uint64_t word = value;

	word = (word | word << 16) & 0x0000ffff0000ffffULL;
	word = (word | word << 8) & 0x00ff00ff00ff00ffULL;
	word = (word | word << 4) & 0x0f0f0f0f0f0f0f0fULL;
	word += 0x3030303030303030ULL +
		((word + 0x0606060606060606ULL) >> 4 & 0x0101010101010101ULL) * ('a' - '9' - 1);
	word = htobe64(word);
	memcpy(at, &word, sizeof(word));
	return at + sizeof(word);
}

static ALWAYS_INLINE unsigned int hex_width(uint64_t value)
{
	return (67 - __builtin_clzll(value | 1)) / 4;
}

/* The low @width digits, from 1 to 16. */
static ALWAYS_INLINE char *put_hex_digits(char *at, uint64_t value, unsigned int width)
{
	value <<= 64 - 4 * width;
	put_hex32(at, value >> 32);
	if (width > 8)
		put_hex32(at + 8, value);
	return at + width;
}

/* Such as 0x1f. */
static ALWAYS_INLINE char *put_hex(char *at, uint64_t value)
{
	return put_hex_digits(put_literal(at, "0x"), value, hex_width(value));
}

static ALWAYS_INLINE char *put_decimal(char *at, uint64_t value)
{
	char *end = at + 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		end++;
	for (char *digit = end; digit > at; value /= 10)
		*--digit = (char)('0' + value % 10);
	return end;
}

/* Such as 12.000345000. */
static inline char *put_seconds(char *at, uint64_t nanoseconds)
{
	const uint64_t second = 1000000000;
	char *point = put_decimal(at, nanoseconds / second);
	/* A leading 1 keeps the zeros, and the point takes its place. */
	char *end = put_decimal(point, second + nanoseconds % second);

	*point = '.';
	return end;
}
