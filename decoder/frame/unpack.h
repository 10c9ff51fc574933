/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The first step with a formatter frame. Each even byte is an ID if bit 0 is set, and otherwise
 * data whose own bit 0 is in the last byte. frame_unpack() writes the 16 bytes with those bits
 * restored, and returns a mask of the bytes that are IDs. frame_match() gives a mask of the even
 * bytes that equal @byte.
 */
#pragma once

#include "common/util/bytes.h"

#define FRAME_EVEN_BYTES 0x5555

static inline unsigned int frame_unpack_portable(const uint8_t *frame, uint8_t *data)
{
	unsigned int ids = 0;

	for (unsigned int at = 0; at < 16; at += 2) {
		ids |= (frame[at] & 1U) << at;
		data[at] = (frame[at] & 0xfe) | (frame[15] >> at / 2 & 1);
		data[at + 1] = frame[at + 1];
	}
	return ids;
}

static inline unsigned int frame_match_portable(const uint8_t *frame, uint8_t byte)
{
	unsigned int matches = 0;

	for (unsigned int at = 0; at < 16; at += 2)
		matches |= (unsigned int)(frame[at] == byte) << at;
	return matches;
}

#if defined(__SSE2__)
#include <emmintrin.h>

static inline unsigned int frame_unpack(const uint8_t *frame, uint8_t *data)
{
	const __m128i low_bit = _mm_set1_epi16(1);
	const __m128i own_bit = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);
	__m128i bytes = _mm_loadu_si128((const __m128i *)frame);
	__m128i bits = _mm_min_epi16(_mm_and_si128(_mm_set1_epi16(frame[15]), own_bit), low_bit);

	_mm_storeu_si128((__m128i *)data, _mm_or_si128(_mm_andnot_si128(low_bit, bytes), bits));
	return _mm_movemask_epi8(_mm_slli_epi16(bytes, 7)) & FRAME_EVEN_BYTES;
}

static inline unsigned int frame_match(const uint8_t *frame, uint8_t byte)
{
	__m128i bytes = _mm_loadu_si128((const __m128i *)frame);

	return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))) & FRAME_EVEN_BYTES;
}
#elif defined(__AARCH64EL__)
#include <arm_neon.h>

static inline unsigned int frame_unpack(const uint8_t *frame, uint8_t *data)
{
	const int16x8_t down_to_bit_0 = { 0, -1, -2, -3, -4, -5, -6, -7 };
	const int16x8_t up_to_own_byte = { 0, 2, 4, 6, 8, 10, 12, 14 };
	const uint16x8_t low_bit = vdupq_n_u16(1);
	uint16x8_t pairs = vreinterpretq_u16_u8(vld1q_u8(frame));
	uint16x8_t bits = vshlq_u16(vdupq_n_u16(frame[15]), down_to_bit_0);

	vst1q_u8(data, vreinterpretq_u8_u16(vbslq_u16(low_bit, bits, pairs)));
	return vaddvq_u16(vshlq_u16(vandq_u16(pairs, low_bit), up_to_own_byte));
}

static inline unsigned int frame_match(const uint8_t *frame, uint8_t byte)
{
	const uint16x8_t own_bit = { 1, 1 << 2, 1 << 4, 1 << 6, 1 << 8, 1 << 10, 1 << 12, 1 << 14 };
	uint16x8_t even = vandq_u16(vreinterpretq_u16_u8(vld1q_u8(frame)), vdupq_n_u16(0xff));

	return vaddvq_u16(vandq_u16(vceqq_u16(even, vdupq_n_u16(byte)), own_bit));
}
#else
#define frame_match frame_match_portable
#define frame_unpack frame_unpack_portable
#endif
