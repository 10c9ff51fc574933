/* SPDX-License-Identifier: Apache-2.0 */
/* The longest calls of each thread, with their start and end, in bounded memory. */
#pragma once

#include "decoder/analysis/stacks.h"

struct timeline_point {
	uint64_t order; /* of the event, within its thread */
	uint64_t instructions, wall;
};

struct timeline_slice {
	struct timeline_point begin, end;
	uint32_t thread;
	uint32_t function; /* of a gap, the enum cst_gap_reason */
	bool is_gap;
};

struct timeline_thread {
	ARRAY(struct timeline_point) open;
	struct timeline_point stack_start;
	uint64_t events;
	uint64_t first_wall; /* 0 if it had no timestamp */
};

/* Zero it and set @limit. */
struct timeline {
	uint64_t limit; /* on calls, and on gaps; 0 for none */
	ARRAY(struct timeline_slice) slices;
	ARRAY(struct timeline_thread) threads;
	uint64_t gaps;
	uint64_t folded_calls, dropped_gaps;
	/* Each folded call was shorter than this, in instructions and in units of time. */
	uint64_t threshold;
};

int timeline_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
/* Applies the limit, and sorts the slices by thread and start, callers first. */
void timeline_finish(struct timeline *timeline);
void timeline_release(struct timeline *timeline);
