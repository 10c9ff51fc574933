/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/frame-check.h"

#include "decoder/input/raw/alignment.h"

enum {
	SYNC_BYTE = 0xff,
	SYNC_END = 0x7f,
	QUICK_STEP = 4096,
	/* Data at the other parity soon looks like a strange ID, so this many bytes suggest a slip.
	 */
	SLIP_SIGN = 32,
	MOST_NEW_IDS = 16, /* among FRAME_CHECK_REACH bytes */
	LEAST_NEW_BYTES = 6, /* of a source that begins along with others */
	/* How far before its first sign a fault is taken to lie. */
	REACH_OF_BAD_ID = FRAME_SIZE,
	REACH_OF_BAD_PADDING = 3 * FRAME_SIZE,
};

static const uint8_t barrier[FRAME_SIZE] = { 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
					     0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f };

/* Whether the byte at @at, if it is at an even place in a frame, is an ID that is not known. */
static bool is_strange(const struct frame_scorer *scorer, struct span bytes, size_t at)
{
	uint8_t byte = bytes.bytes[at];

	if (byte == SYNC_BYTE)
		return at + 1 < bytes.size && (bytes.bytes[at + 1] & 0x7f) != 0x7f;
	return byte & 1 && byte >> 1 != PADDING_ID && !scorer->is_known[byte >> 1];
}

static size_t next_strange(const struct frame_scorer *scorer, struct span bytes, size_t at)
{
	while (at < bytes.size && !is_strange(scorer, bytes, at))
		at += 2;
	return MIN(at, bytes.size);
}

/* @near starts with a strange ID. Whether frames that start at the other parity fit it better. */
static bool has_slipped(struct frame_scorer *scorer, struct span near, bool is_at_end)
{
	size_t end = next_strange(scorer, near, 1);
	struct span clean = span_part(near, 0, end);
	size_t strange = 0;

	if (end < SLIP_SIGN && (end < near.size || !is_at_end))
		return false;
	for (size_t at = 0; at < end; at += 2)
		strange += is_strange(scorer, near, at) && near.bytes[at] != near.bytes[0];
	if (strange * FRAME_SIZE > end)
		return true;
	return alignment_choose(scorer, clean, ODD_STARTS, false).score.cost <
	       alignment_choose(scorer, clean, EVEN_STARTS, false).score.cost +
		       (frame_scorer_knows_any(scorer) ? CLEAR_LEAD : -CLEAR_LEAD);
}

static bool is_reserved(uint8_t id)
{
	return id > LAST_TRACE_ID && id != FLUSH_ID && id != TRIGGER_ID;
}

/* Noise names many IDs, the reserved ones too, and gives each of them a byte or two. */
static bool is_orderly(const struct frame_scorer *scorer, struct span near)
{
	bool is_seen[TRACE_ID_COUNT] = { 0 }, is_current = false;
	size_t ids = 0, own = 0;

	for (size_t at = 0; at < near.size; at += 2) {
		uint8_t byte = near.bytes[at];

		if (byte & 1)
			is_current = byte == near.bytes[0];
		own += is_current * (2 - (byte & 1));
		if (!is_strange(scorer, near, at))
			continue;
		ids += !is_seen[byte >> 1];
		is_seen[byte >> 1] = true;
		if (is_reserved(byte >> 1) || ids > MOST_NEW_IDS)
			return false;
	}
	return ids == 1 || own >= LEAST_NEW_BYTES || near.bytes[0] >> 1 > LAST_TRACE_ID;
}

/* Learns the strange ID at @at if it is a real one. */
static bool admit(struct frame_scorer *scorer, struct span bytes, size_t at)
{
	struct span near = span_part(bytes, at, MIN(bytes.size, at + FRAME_CHECK_REACH));
	uint8_t id = near.bytes[0] >> 1;

	/* The end of a sync at the wrong parity. */
	if (scorer->framing == CST_FRAMING_TPIU && near.bytes[0] == SYNC_END && at &&
	    near.bytes[-1] == SYNC_BYTE)
		return false;
	if (!is_orderly(scorer, near) || has_slipped(scorer, near, near.size < FRAME_CHECK_REACH))
		return false;
	/* A flush or a trigger looks like a common ETMv4 atom, so each is judged anew. */
	scorer->is_known[id] = id <= LAST_TRACE_ID;
	return true;
}

size_t frame_check_ids(struct frame_checker *checker, struct span bytes)
{
	struct frame_scorer *scorer = &checker->scorer;
	size_t at = next_strange(scorer, bytes, 0);
	bool is_known[TRACE_ID_COUNT];

	memcpy(is_known, scorer->is_known, sizeof(is_known));
	while (at < bytes.size && admit(scorer, bytes, at))
		at = next_strange(scorer, bytes, at + 2);
	memcpy(scorer->is_known, is_known, sizeof(is_known));
	return at;
}

size_t frame_check_known_ids(const struct frame_checker *checker, struct span bytes)
{
	return next_strange(&checker->scorer, bytes, 0);
}

/* A slip lies after the last byte that would be strange at the other parity. */
static struct frame_fault fault_at(const struct frame_scorer *scorer, struct span frames, size_t at,
				   size_t reach)
{
	size_t sound = at - MIN(at, reach), floor = at - MIN(at, (size_t)FRAME_CHECK_REACH / 2);
	size_t last = at;

	while (last > floor && !is_strange(scorer, frames, last - 1))
		last -= 2;
	return (struct frame_fault){ at, MIN(sound, last - (last > 0)) };
}

/* Frames that slip by an even count keep their IDs, but their last byte turns up as padding. */
static bool pads_with_data(struct frame_checker *checker, struct span frames)
{
	struct alignment best;

	frames.size = MIN(frames.size, (size_t)4 * FRAME_CHECK_REACH);
	best = alignment_choose(&checker->scorer, frames, ALL_STARTS, false);
	checker->has_filled_padding = best.start == 0 && best.lead >= CLEAR_LEAD &&
				      frame_check_ids(checker, frames) == frames.size;
	return checker->has_filled_padding;
}

/* Steps over memory frames in bulk, for as long as they name only known sources. */
static size_t skip_plain_frames(const struct frame_scorer *scorer, struct span frames, size_t at)
{
	for (; frames.size - at >= QUICK_STEP; at += QUICK_STEP) {
		uint64_t ids[2];

		frame_list_ids(frames.bytes + at, QUICK_STEP, ids);
		for (int half = 0; half < 2; half++)
			for (; ids[half]; ids[half] &= ids[half] - 1)
				if (!scorer->is_known[64 * half + __builtin_ctzll(ids[half])])
					return at;
	}
	return at;
}

struct frame_fault frame_check(struct frame_checker *checker, struct span frames, size_t limit)
{
	struct frame_scorer *scorer = &checker->scorer;
	bool is_port = scorer->framing == CST_FRAMING_TPIU, is_padding = false;
	size_t frame = 0, last_sync = 0, pair = 0;

	for (size_t at = 0; at + 2 <= frames.size && at < limit; at += 2) {
		const uint8_t *bytes;

		if (!is_port && !is_padding && at % QUICK_STEP == 0 &&
		    (at = skip_plain_frames(scorer, frames, at)) + 2 > frames.size)
			break;
		if (at >= limit)
			break;
		bytes = frames.bytes + at;
		frame = pair ? frame : at;
		if (is_port && bytes[0] == SYNC_BYTE && !is_strange(scorer, frames, at)) {
			if (bytes[1] == SYNC_BYTE && pair)
				return fault_at(scorer, frames, at, at - last_sync);
			last_sync = bytes[1] == SYNC_BYTE ? at : last_sync;
		} else if (bytes[0] == SYNC_BYTE) {
			if (pair ||
			    memcmp(bytes, barrier, MIN(frames.size - at, sizeof(barrier))) != 0)
				return fault_at(scorer, frames, at, REACH_OF_BAD_ID);
			at += FRAME_SIZE - 2;
			is_padding = false;
		} else if (bytes[0] & 1) {
			if (is_strange(scorer, frames, at) && !admit(scorer, frames, at))
				return fault_at(scorer, frames, at, REACH_OF_BAD_ID);
			is_padding = bytes[0] >> 1 == PADDING_ID;
			pair = (pair + 1) % (FRAME_SIZE / 2);
		} else {
			pair = (pair + 1) % (FRAME_SIZE / 2);
			if (is_padding && (bytes[0] || (pair && bytes[1])) &&
			    !checker->has_filled_padding &&
			    !pads_with_data(checker, span_from(frames, frame)))
				return fault_at(scorer, frames, at, REACH_OF_BAD_PADDING);
		}
	}
	return (struct frame_fault){ frames.size, frames.size };
}

struct frame_fault frame_check_end(const struct frame_checker *checker, struct span frames)
{
	size_t whole = frames_whole_size(checker->scorer.framing, frames),
	       over = frames.size - whole;

	for (size_t at = whole; checker->scorer.framing == CST_FRAMING_TPIU && at + 1 < frames.size;
	     at += 2)
		over -= frames.bytes[at] == SYNC_BYTE ? 2 : 0;
	if (!whole || (over != 1 && over != FRAME_SIZE - 1))
		return (struct frame_fault){ frames.size, frames.size };
	return fault_at(&checker->scorer, frames, frames.size - 1, 0);
}
