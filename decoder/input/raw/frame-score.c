/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/frame-score.h"

enum {
	COST_OF_NEW_ID = 8,
	COST_OF_FILLED_PADDING = 4, /* for each byte that is not zero */
	COST_OF_SHORT_FRAME = 64, /* one that a full sync cuts short */
	IDS_PARSED = 8, /* the busiest ones */
	SYNC_BYTE = 0xff,
};

size_t frames_whole_size(enum cst_framing framing, struct span frames)
{
	size_t whole = 0, pairs = 0;

	if (framing == CST_FRAMING_DSTREAM)
		return frames.size - frames.size % DSTREAM_BLOCK;
	if (framing != CST_FRAMING_TPIU)
		return frames.size - frames.size % FRAME_SIZE;
	for (size_t at = 0; at + 2 <= frames.size; at += 2) {
		pairs += frames.bytes[at] != SYNC_BYTE;
		/* The first half of a full sync is no place to stop. */
		if (pairs % (FRAME_SIZE / 2) == 0 &&
		    (frames.bytes[at] != SYNC_BYTE || frames.bytes[at + 1] != SYNC_BYTE))
			whole = at + 2;
	}
	return whole;
}

size_t frames_possible_start(enum cst_framing framing, struct span bytes, unsigned int index)
{
	size_t at = index % 2;

	for (unsigned int pairs = index / 2; pairs && at < bytes.size; at += 2)
		pairs -= framing != CST_FRAMING_TPIU || bytes.bytes[at] != SYNC_BYTE;
	return MIN(at, bytes.size);
}

int64_t frames_score_unread(enum cst_framing framing, struct span bytes)
{
	int64_t cost = score_unread(bytes);

	for (size_t i = 0; framing != CST_FRAMING_MEMORY && i < bytes.size; i++)
		cost -= (bytes.bytes[i] & 0x7f) == 0x7f;
	return cost;
}

static struct span deframe(struct frame_scorer *scorer, struct span frames, uint8_t trace_id,
			   size_t *breaks)
{
	struct span own = { scorer->own, 0 };
	struct deframer deframer;

	deframer_init(&deframer, scorer->framing, trace_id, 0);
	for (size_t at = 0, end = MIN(frames.size, (size_t)MAX_SCORED); at < end;) {
		struct deframed done = deframer_run(&deframer, frames.bytes + at, end - at,
						    scorer->own + own.size);

		at += done.used;
		own.size += done.produced;
		*breaks += done.barrier;
	}
	return own;
}

struct span frame_scorer_take(struct frame_scorer *scorer, struct span frames, uint8_t trace_id)
{
	size_t breaks = 0;

	return deframe(scorer, frames, trace_id, &breaks);
}

/* Charges for padding that is not zeros, and for frames that a full sync cuts short. */
static void score_padding(struct frame_scorer *scorer, struct span frames, struct score *score)
{
	size_t breaks = 0;

	score->cost +=
		COST_OF_FILLED_PADDING * score_unread(deframe(scorer, frames, PADDING_ID, &breaks));
	if (scorer->framing == CST_FRAMING_MEMORY)
		return;
	score->cost += COST_OF_SHORT_FRAME * (int64_t)breaks;
	score->faults += breaks;
}

static uint8_t busiest_id(const struct frame_census *census)
{
	uint8_t busiest = FIRST_TRACE_ID;

	for (unsigned int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++)
		if (census->bytes[id] > census->bytes[busiest])
			busiest = id;
	return busiest;
}

static int64_t cost_of_ids(const struct frame_scorer *scorer, const struct frame_census *census)
{
	int64_t cost = (int64_t)census->namings[PADDING_ID], new_ids = 0;

	for (unsigned int id = FIRST_TRACE_ID; id < TRACE_ID_COUNT; id++) {
		cost += (int64_t)census->namings[id];
		if (!census->bytes[id] || scorer->is_known[id])
			continue;
		if (id <= LAST_TRACE_ID)
			new_ids++;
		else if (id != FLUSH_ID && id != TRIGGER_ID)
			cost += COST_OF_FAULT;
	}
	return cost + COST_OF_NEW_ID * MAX(new_ids - !frame_scorer_knows_any(scorer), 0);
}

/* What a DSTREAM's reading leaves unread: the end of each block, and all before a full sync. */
static int64_t cost_of_blocks(struct span blocks)
{
	const uint8_t *sync = memmem(blocks.bytes, blocks.size, "\xff\xff\xff\x7f", 4);

	return frames_score_unread(CST_FRAMING_DSTREAM,
				   sync ? span_first(blocks, sync - blocks.bytes) : blocks) +
	       (int64_t)(blocks.size / DSTREAM_BLOCK * (DSTREAM_BLOCK - DSTREAM_PAYLOAD));
}

struct score score_frames(struct frame_scorer *scorer, struct span frames, struct score *by_id)
{
	struct span tail =
		span_part(frames, frames_whole_size(scorer->framing, frames), frames.size);
	struct score score = { 0 };
	struct frame_census census;

	frame_census_init(&census, scorer->framing);
	frame_census_add(&census, frames.bytes, frames.size);
	score.cost = scorer->framing == CST_FRAMING_DSTREAM
			     ? cost_of_blocks(frames)
			     : frames_score_unread(scorer->framing, tail);
	score.cost += cost_of_ids(scorer, &census) + (int64_t)census.unowned;
	score.flagged_frames = census.flagged_frames;
	score_padding(scorer, frames, &score);
	for (int parsed = 0; parsed < IDS_PARSED && census.bytes[busiest_id(&census)]; parsed++) {
		uint8_t id = busiest_id(&census);
		struct score source =
			score_source(scorer->guesses, id, frame_scorer_take(scorer, frames, id));

		score_add(&score, &source);
		census.bytes[id] = 0;
		/* A frame that holds a slip can name any ID once, and so give it the frames after.
		 */
		if (by_id && (census.namings[id] > 1 || frames.bytes[0] == (id << 1 | 1)))
			by_id[id] = source;
	}
	for (unsigned int id = FIRST_TRACE_ID; id < TRACE_ID_COUNT; id++)
		score.cost += (int64_t)census.bytes[id];
	return score;
}
