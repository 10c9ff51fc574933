/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the numbers of DWARF's byte streams. */
#pragma once

#include <stdint.h>

#include "common/util/macros.h"

/* Reading past the end gives zeros. */
struct dwarf_cursor {
	const uint8_t *at, *end;
	uint64_t address;
	unsigned int pointer_size;
};

/* Splits off the next @size bytes. */
static inline struct dwarf_cursor cursor_take(struct dwarf_cursor *cursor, uint64_t size)
{
	struct dwarf_cursor part = *cursor;

	size = MIN(size, (uint64_t)(cursor->end - cursor->at));
	part.end = cursor->at += size;
	cursor->address += size;
	return part;
}

static inline uint64_t cursor_fixed(struct dwarf_cursor *cursor, unsigned int size)
{
	struct dwarf_cursor part = cursor_take(cursor, size);
	uint64_t value = 0;

	while (part.end > part.at)
		value = value << 8 | *--part.end;
	return value;
}

static inline uint64_t cursor_leb128(struct dwarf_cursor *cursor)
{
	uint64_t value = 0, byte = 0x80;

	for (unsigned int shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
		byte = cursor_fixed(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline int64_t cursor_signed_leb128(struct dwarf_cursor *cursor)
{
	const uint8_t *start = cursor->at;
	uint64_t value = cursor_leb128(cursor), bits = 7 * (cursor->at - start);
	uint64_t sign = bits && bits < 64 ? 1ULL << (bits - 1) : 0;

	return (int64_t)((value ^ sign) - sign);
}
