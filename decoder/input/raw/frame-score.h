/* SPDX-License-Identifier: Apache-2.0 */
/* Scores a reading of bytes as formatter frames: the frames themselves, and every source in them.
 */
#pragma once

#include "decoder/input/raw/score.h"

enum {
	/* The most bytes that are scored at once. */
	MAX_SCORED = 64 << 10,
	PADDING_ID = 0,
};

struct frame_scorer {
	const struct guesses *guesses;
	enum cst_framing framing;
	bool is_known[TRACE_ID_COUNT]; /* the IDs that the buffer is known to use */
	uint8_t own[MAX_SCORED + DEFRAMER_SLACK];
};

static inline bool frame_scorer_knows_any(const struct frame_scorer *scorer)
{
	return memchr(scorer->is_known, true, sizeof(scorer->is_known));
}

/* Takes the bytes of one ID out of @frames. They last until the scorer is next used. */
struct span frame_scorer_take(struct frame_scorer *scorer, struct span frames, uint8_t trace_id);
/* @frames starts with a frame. @by_id is NULL, or gets the score of each ID that recurs. */
struct score score_frames(struct frame_scorer *scorer, struct span frames, struct score *by_id);

/* Where the frame that has not ended by the end of @frames starts. */
size_t frames_whole_size(enum cst_framing framing, struct span frames);
/* The @index'th place, of 16, at which a first frame could start. It is odd if @index is. */
size_t frames_possible_start(enum cst_framing framing, struct span bytes, unsigned int index);
/* What it costs to leave @bytes unread, where a port's syncs are as free as zeros. */
int64_t frames_score_unread(enum cst_framing framing, struct span bytes);
