/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds where bytes stop being frames. After a slip, data stands where the IDs were, so the sign is
 * an ID that the buffer does not use, unless that proves to be a source which has just begun.
 */
#pragma once

#include "decoder/input/raw/frame-score.h"

/* How far past a doubtful byte the check looks. */
enum { FRAME_CHECK_REACH = 512 };

struct frame_checker {
	struct frame_scorer scorer; /* which learns the IDs of new sources */
	bool has_filled_padding; /* this formatter does not pad with zeros */
};

struct frame_fault {
	size_t at; /* the first byte that cannot be right, or the size if there is none */
	size_t sound; /* the bytes before this are surely right */
};

/* @frames starts with a frame. A fault at or after @limit is left for a later check to judge. */
struct frame_fault frame_check(struct frame_checker *checker, struct span frames, size_t limit);
/*
 * The same by IDs alone, for @bytes that start at any even place in a frame. Gives how many of them
 * can be frames, and learns no ID.
 */
size_t frame_check_ids(struct frame_checker *checker, struct span bytes);
/* The same, where even a new source counts as a fault. */
size_t frame_check_known_ids(const struct frame_checker *checker, struct span bytes);
/* For @frames that have passed and that end the buffer: a slip too near the end to show any other
 * way. */
struct frame_fault frame_check_end(const struct frame_checker *checker, struct span frames);
