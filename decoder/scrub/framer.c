/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An even byte of a frame with bit 0 set names the source of what follows. So each even byte of
 * data gives its bit 0 to the frame's last byte.
 */
#include "decoder/scrub/framer.h"

#include "common/util/bytes.h"
#include "common/util/macros.h"
#include "decoder/frame/deframer.h"

enum {
	FRAME_DATA = FRAME_SIZE - 1,
	/* The ID is repeated, so that a reader can begin anywhere. */
	FRAMES_IN_A_GROUP = 16,
	GROUP_DATA = FRAMES_IN_A_GROUP * FRAME_DATA - 1,
	PADDING_ID = 0,
};

#define EVEN_LOW_BITS 0x0001000100010001ULL

static uint64_t gather_low_bits(uint64_t word)
{
	return (word & EVEN_LOW_BITS) * 0x0001000200040008ULL >> 48 & 0xf;
}

static void pack_data(const uint8_t *data, uint8_t *frame)
{
	uint64_t low = load_le64(data), high = load_le64(data + 7) >> 8;
	uint64_t flags = gather_low_bits(low) | gather_low_bits(high) << 4;
	uint64_t words[] = { htole64(low & ~EVEN_LOW_BITS),
			     htole64((high & ~EVEN_LOW_BITS) | flags << 56) };

	memcpy(frame, words, sizeof(words));
}

/* @at is even. With @is_delayed, the byte after it still belongs to the old source. */
static void name_source(uint8_t *frame, size_t at, uint8_t trace_id, bool is_delayed)
{
	frame[at] = trace_id << 1 | 1;
	frame[FRAME_DATA] = (frame[FRAME_DATA] & ~(1 << at / 2)) | is_delayed << at / 2;
}

/* Takes FRAME_DATA - 1 bytes or fewer, and pads the rest. */
static void pack_named(const uint8_t *data, size_t size, uint8_t trace_id, uint8_t *frame)
{
	uint8_t slots[FRAME_DATA] = { 0 };
	size_t end = 1 + size;
	bool is_delayed = end < FRAME_DATA && end % 2;

	memcpy(slots + 1, data, size);
	if (is_delayed)
		slots[end] = slots[end - 1];
	pack_data(slots, frame);
	name_source(frame, 0, trace_id, false);
	if (end < FRAME_DATA)
		name_source(frame, end - is_delayed, PADDING_ID, is_delayed);
}

static uint8_t *pack_group(const uint8_t *data, uint8_t trace_id, uint8_t *frame)
{
	pack_named(data, FRAME_DATA - 1, trace_id, frame);
	for (size_t i = 1; i < FRAMES_IN_A_GROUP; i++)
		pack_data(data + i * FRAME_DATA - 1, frame + i * FRAME_SIZE);
	return frame + FRAMES_IN_A_GROUP * FRAME_SIZE;
}

bool framer_pack(byte_list *bytes, uint8_t trace_id, bool is_last, byte_list *frames)
{
	size_t used = 0;
	uint8_t *frame;

	if (!bytes->count)
		return true;
	if (!array_reserve(frames, (bytes->count / (FRAME_DATA - 1) + 1) * FRAME_SIZE))
		return false;
	frame = frames->items + frames->count;
	for (; bytes->count - used >= GROUP_DATA; used += GROUP_DATA)
		frame = pack_group(bytes->items + used, trace_id, frame);
	for (; is_last && used < bytes->count; frame += FRAME_SIZE) {
		size_t size = MIN(bytes->count - used, (size_t)FRAME_DATA - 1);

		pack_named(bytes->items + used, size, trace_id, frame);
		used += size;
	}
	frames->count = frame - frames->items;
	bytes->count -= used;
	memmove(bytes->items, bytes->items + used, bytes->count);
	return true;
}
