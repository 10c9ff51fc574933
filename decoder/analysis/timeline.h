/* SPDX-License-Identifier: Apache-2.0 */
/* The longest calls of each thread, with their start and end, in bounded memory. */
#pragma once

#include "decoder/analysis/pauses.h"
#include "decoder/analysis/stacks.h"

struct timeline_point {
	uint64_t order; /* of the event, within its thread */
	uint64_t instructions, wall;
};

enum slice_kind { SLICE_CALL, SLICE_PAUSE, SLICE_GAP, SLICE_CRASH };

struct timeline_slice {
	struct timeline_point begin, end;
	uint32_t thread;
	uint32_t function; /* of a gap, the enum cst_gap_reason; of a crash, an index of @signals */
	uint8_t kind; /* enum slice_kind */
};

struct timeline_thread {
	ARRAY(struct timeline_point) open;
	struct timeline_point stack_start;
	struct timeline_point last;
	struct pause_cursor pauses;
	uint64_t events;
	uint64_t first_wall; /* 0 if it had no timestamp */
};

/* Zero it and set @limit. */
struct timeline {
	uint64_t limit; /* on calls, and on gaps; 0 for none */
	const struct cst_capture *capture; /* set it to the one being read */
	ARRAY(struct timeline_slice) slices;
	ARRAY(struct timeline_thread) threads;
	ARRAY(const char *) signals;
	uint64_t gaps; /* and crashes */
	uint64_t folded_calls, dropped_gaps;
	/* Each folded call was shorter than this, in instructions and in units of time. */
	uint64_t threshold;
};

int timeline_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
/* After a capture's last event: marks its crash, if it recorded one. */
int timeline_mark_crash(struct timeline *timeline, const struct cst_stacks *stacks,
			struct cst_error **error);
/* Applies the limit, and sorts the slices by thread and start, callers first. */
void timeline_finish(struct timeline *timeline);
void timeline_release(struct timeline *timeline);
