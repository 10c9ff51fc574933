/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/frame/deframer.h"

#include "common/util/macros.h"
#include "decoder/frame/unpack.h"

enum {
	FRAME_DATA = FRAME_SIZE - 1,
};

#define TWO_FULL_SYNCS 0x7fffffff7fffffffULL
#define EVEN_LOW_BITS 0x0001000100010001ULL

struct input {
	const uint8_t *at, *end;
};

/* What stands in for a frame where trace was lost. */
static const uint8_t barrier_frame[FRAME_SIZE] = { 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
						   0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f };

void deframer_init(struct deframer *deframer, enum cst_framing framing, uint8_t trace_id,
		   uint64_t offset)
{
	memset(deframer, 0, sizeof(*deframer));
	deframer->framing = framing;
	deframer->wanted_id = trace_id;
	deframer->is_aligned = framing == CST_FRAMING_TPIU && offset == 0;
	if (framing == CST_FRAMING_DSTREAM)
		deframer->block_offset = offset % DSTREAM_BLOCK;
}

static bool is_barrier(const uint8_t *frame)
{
	return load_le64(frame) == TWO_FULL_SYNCS && load_le64(frame + 8) == TWO_FULL_SYNCS;
}

static const uint8_t *take_held(struct deframer *deframer, uint8_t *frame)
{
	memcpy(frame, deframer->held, FRAME_SIZE);
	memset(deframer->held, 0, FRAME_SIZE);
	deframer->held_count = 0;
	return frame;
}

static NOINLINE const uint8_t *next_split_frame(struct deframer *deframer, struct input *input,
						uint8_t *spare)
{
	size_t size =
		MIN((size_t)(input->end - input->at), (size_t)FRAME_SIZE - deframer->held_count);

	memcpy(deframer->held + deframer->held_count, input->at, size);
	deframer->held_count += size;
	input->at += size;
	return deframer->held_count == FRAME_SIZE ? take_held(deframer, spare) : NULL;
}

/* ID 0x7f is forbidden, so 0xff in an even byte always starts a sync. */
static bool holds_sync(const uint8_t *frame)
{
	const uint64_t even = 0xff * EVEN_LOW_BITS, one = EVEN_LOW_BITS;

	return (((load_le64(frame) & even) + one) | ((load_le64(frame + 8) & even) + one)) & ~even;
}

static const uint8_t *add_port_byte(struct deframer *deframer, uint8_t byte, uint8_t *spare)
{
	bool ends_full_sync = byte == 0x7f && deframer->sync_length == 3;

	deframer->sync_length = byte == 0xff ? MIN(deframer->sync_length + 1, 3) : 0;
	if (ends_full_sync) {
		/* Between frames, only the sync's own third byte is held by now. */
		bool slipped = deframer->is_aligned && deframer->held_count != 1;

		take_held(deframer, spare);
		deframer->is_aligned = true;
		return slipped ? barrier_frame : NULL;
	}
	if (!deframer->is_aligned)
		return NULL;
	if (deframer->held_count % 2 && deframer->held[deframer->held_count - 1] == 0xff) {
		deframer->held[--deframer->held_count] = 0;
		return NULL;
	}
	deframer->held[deframer->held_count++] = byte;
	return deframer->held_count == FRAME_SIZE ? take_held(deframer, spare) : NULL;
}

/* After a slip, a frame's last byte and a half-word sync can be the start of a full sync. */
static bool is_between_port_frames(const struct deframer *deframer)
{
	return deframer->is_aligned && !deframer->held_count && deframer->sync_length < 3;
}

static NOINLINE const uint8_t *next_port_frame(struct deframer *deframer, struct input *input,
					       uint8_t *spare)
{
	bool has_blocks = deframer->framing == CST_FRAMING_DSTREAM;
	const uint8_t *frame = NULL;

	while (!frame && input->at < input->end) {
		size_t step = 1;

		if (is_between_port_frames(deframer) && input->end - input->at >= FRAME_SIZE &&
		    deframer->block_offset + FRAME_SIZE <= DSTREAM_PAYLOAD &&
		    !holds_sync(input->at)) {
			frame = input->at;
			step = FRAME_SIZE;
			deframer->sync_length = frame[FRAME_DATA] == 0xff;
		} else if (deframer->block_offset < DSTREAM_PAYLOAD) {
			frame = add_port_byte(deframer, *input->at, spare);
		}
		input->at += step;
		if (has_blocks)
			deframer->block_offset = (deframer->block_offset + step) % DSTREAM_BLOCK;
	}
	return frame;
}

static ALWAYS_INLINE bool is_in_place(const struct deframer *deframer)
{
	return deframer->framing == CST_FRAMING_MEMORY && !deframer->held_count;
}

/* The next frame, in place or in @spare; NULL once the input is used up. */
static ALWAYS_INLINE const uint8_t *next_frame(struct deframer *deframer, struct input *input,
					       uint8_t *spare)
{
	struct input rest = *input;
	const uint8_t *frame;

	if (LIKELY(is_in_place(deframer) && input->end - input->at >= FRAME_SIZE))
		return (input->at += FRAME_SIZE) - FRAME_SIZE;
	/* A copy, so that the caller's can stay in registers. */
	frame = deframer->framing == CST_FRAMING_MEMORY ? next_split_frame(deframer, &rest, spare)
							: next_port_frame(deframer, &rest, spare);
	input->at = rest.at;
	return frame;
}

/* Where the data of the ID at @at starts: its bit in the last byte delays the change by one. */
static unsigned int start_of_data(const uint8_t *frame, unsigned int at)
{
	return MIN(at + 1 + BIT(frame[FRAME_DATA], at / 2), (unsigned int)FRAME_DATA);
}

static ALWAYS_INLINE unsigned int spread_to_even(unsigned int bits)
{
	bits = (bits | bits << 4) & 0x0f0f;
	bits = (bits | bits << 2) & 0x3333;
	return (bits | bits << 1) & FRAME_EVEN_BYTES;
}

/* A bit for each of the frame's data bytes that is the wanted ID's. */
static ALWAYS_INLINE unsigned int own_bytes(const uint8_t *frame, unsigned int ids,
					    uint8_t wanted_id, bool *is_current)
{
	unsigned int wanted = frame_match(frame, wanted_id << 1 | 1) & ids;
	unsigned int late = spread_to_even(frame[FRAME_DATA]), starts, stops, own;

	/* An ID takes effect at the next byte, or with its bit in the last byte at the one after.
	 */
	starts = (wanted & ~late) << 1 | (wanted & late) << 2;
	stops = (ids & ~wanted & ~late) << 1 | (ids & ~wanted & late) << 2;
	/* Adding a start to a run of ones carries it along, as far as the next stop. */
	starts = (starts | *is_current) & ~stops;
	own = (((~stops + starts) ^ ~stops) | starts) & ~stops;
	*is_current = BIT(own, FRAME_SIZE + 1);
	return own & ~ids & ((1U << FRAME_DATA) - 1);
}

static ALWAYS_INLINE uint8_t *take_frame(const uint8_t *frame, uint8_t wanted_id, bool *is_current,
					 uint8_t *output)
{
	unsigned int ids = frame_unpack(frame, output), own;
	uint8_t data[2 * FRAME_SIZE];

	if (LIKELY(!ids))
		return output + (*is_current ? FRAME_DATA : 0);
	memcpy(data, output, FRAME_SIZE);
	memset(data + FRAME_SIZE, 0, FRAME_SIZE);
	own = own_bytes(frame, ids, wanted_id, is_current);
	/* Two runs are usual, and copying an empty one costs less than a branch. */
	for (int runs = 0; runs < 2 || own; runs++) {
		unsigned int from = __builtin_ctz(own | 1U << FRAME_SIZE);
		unsigned int size = __builtin_ctz(~(own >> from));

		memcpy(output, data + from, FRAME_SIZE);
		output += size;
		own &= own + (1U << from);
	}
	return output;
}

/* Passes over the frames of other sources: those that name neither @id nor a barrier's. */
static const uint8_t *skip_others(const uint8_t *at, const uint8_t *end, uint8_t id)
{
	while (end - at >= FRAME_SIZE && !frame_match(at, id << 1 | 1) && at[0] != 0xff)
		at += FRAME_SIZE;
	return at;
}

struct deframed deframer_run(struct deframer *deframer, const uint8_t *input, size_t size,
			     uint8_t *output)
{
	struct input rest = { input, input + size };
	uint8_t spare[FRAME_SIZE], *out = output, wanted_id = deframer->wanted_id;
	bool is_current = deframer->is_current, barrier = false;

	if (!size)
		return (struct deframed){ 0 };
	if (deframer->framing == CST_FRAMING_NONE) {
		memcpy(output, input, size);
		return (struct deframed){ .used = size, .produced = size };
	}
	while (!barrier) {
		const uint8_t *frame;

		if (!is_current && is_in_place(deframer))
			rest.at = skip_others(rest.at, rest.end, wanted_id);
		frame = next_frame(deframer, &rest, spare);
		if (!frame)
			break;
		if (UNLIKELY(is_barrier(frame)))
			barrier = true;
		else
			out = take_frame(frame, wanted_id, &is_current, out);
	}
	deframer->is_current = is_current && !barrier;
	return (struct deframed){ .used = rest.at - input,
				  .produced = out - output,
				  .barrier = barrier };
}

void frame_list_ids(const uint8_t *frames, size_t size, uint64_t *ids)
{
	bool is_seen[2 * TRACE_ID_COUNT] = { 0 };

	for (const uint8_t *end = frames + size - size % FRAME_SIZE; frames < end;
	     frames += FRAME_SIZE) {
		if (!((load_le64(frames) | load_le64(frames + 8)) & EVEN_LOW_BITS))
			continue;
#pragma GCC unroll 8
		for (int at = 0; at < FRAME_SIZE; at += 2)
			is_seen[frames[at]] = true;
	}
	ids[0] = ids[1] = 0;
	for (int id = 0; id < TRACE_ID_COUNT; id++)
		ids[id / 64] |= (uint64_t)is_seen[id << 1 | 1] << id % 64;
}

void frame_census_init(struct frame_census *census, enum cst_framing framing)
{
	memset(census, 0, sizeof(*census));
	deframer_init(&census->deframer, framing, 0, 0);
}

static void count_unowned(struct frame_census *census, const uint8_t *frame, unsigned int ids)
{
	for (int at = 0; at < __builtin_ctz(ids | 1U << FRAME_SIZE); at++)
		census->unowned += frame[at] != 0;
	census->has_id = ids;
}

void frame_census_add(struct frame_census *census, const uint8_t *input, size_t size)
{
	struct input rest = { input, input + size };
	uint8_t spare[FRAME_SIZE], data[FRAME_SIZE];
	const uint8_t *frame;

	while ((frame = next_frame(&census->deframer, &rest, spare))) {
		unsigned int from = 0, ids;

		if (is_barrier(frame)) {
			census->current_id = 0;
			census->has_id = false;
			continue;
		}
		ids = frame_unpack(frame, data);
		census->flagged_frames += frame[FRAME_DATA] != 0;
		if (!census->has_id)
			count_unowned(census, frame, ids);
		for (; ids; ids &= ids - 1) {
			unsigned int at = __builtin_ctz(ids), next = start_of_data(frame, at);

			census->bytes[census->current_id] += next - 1 - from;
			census->current_id = frame[at] >> 1;
			census->namings[census->current_id]++;
			from = next;
		}
		census->bytes[census->current_id] += FRAME_DATA - from;
	}
}
