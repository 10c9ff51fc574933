/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a packet's fields. Past the end it gives zeros, so one check after the last will do. */
#pragma once

#include "common/util/macros.h"
#include "decoder/protocol/protocol.h"

struct byte_reader {
	const uint8_t *bytes;
	size_t size, used;
};

static ALWAYS_INLINE bool reader_ran_out(const struct byte_reader *reader)
{
	return reader->used > reader->size;
}

static ALWAYS_INLINE uint8_t read_byte(struct byte_reader *reader)
{
	size_t at = reader->used++;

	return LIKELY(at < reader->size) ? reader->bytes[at] : 0;
}

static inline uint32_t read_little_endian(struct byte_reader *reader, unsigned int size)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (uint32_t)read_byte(reader) << (8 * i);
	return value;
}

/*
 * Replaces the low bits of @previous with up to @width new ones. Each byte has seven of them and a
 * flag that more follow, except that the last possible byte may have eight.
 */
static ALWAYS_INLINE uint64_t read_update(struct byte_reader *reader, unsigned int width,
					  uint64_t previous)
{
	for (unsigned int shift = 0;; shift += 7) {
		uint64_t byte = read_byte(reader);
		bool is_last = width - shift <= 8;
		uint64_t mask = is_last ? (1U << (width - shift)) - 1 : 0x7f;

		previous = (previous & ~(mask << shift)) | (byte & mask) << shift;
		if (is_last || !(byte & 0x80))
			return previous;
	}
}

static inline uint64_t gray_to_binary(uint64_t value)
{
	for (unsigned int shift = 1; shift < 64; shift *= 2)
		value ^= value >> shift;
	return value;
}
