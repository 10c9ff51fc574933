/* SPDX-License-Identifier: Apache-2.0 */
/* Tells when one thread's events have passed a time in which the recorder held the program back. */
#pragma once

#include <cstrace/process.h>

#include "common/util/macros.h"

#define PAUSE_LABEL "[paused by cstrace]"

/* A zeroed one starts at the first time that it is given. */
struct pause_cursor {
	const struct cst_capture *capture;
	struct cst_pause next; /* its end is UINT64_MAX if there is none */
	uint64_t paused_until; /* the end of the last one that was passed */
};

static inline bool pause_cursor_is_due(const struct pause_cursor *cursor, uint64_t wall)
{
	return wall > cursor->next.begin;
}

static inline void pause_cursor_seek(struct pause_cursor *cursor, uint64_t time)
{
	if (!cst_capture_next_pause(cursor->capture, time, &cursor->next))
		cursor->next = (struct cst_pause){ UINT64_MAX, UINT64_MAX };
	cursor->next.begin = MAX(cursor->next.begin, time);
}

/* Gives the next pause that is over by @wall. A few instructions can run within one's edges. */
static inline bool pause_cursor_next(struct pause_cursor *cursor, const struct cst_capture *capture,
				     uint64_t wall, struct cst_pause *pause)
{
	if (!cursor->capture && wall) {
		cursor->capture = capture;
		pause_cursor_seek(cursor, wall);
	}
	if (!cursor->capture || wall < cursor->next.end)
		return false;
	*pause = cursor->next;
	cursor->paused_until = pause->end;
	pause_cursor_seek(cursor, pause->end);
	return true;
}

/* From @begin to @end, less the pauses. The cursor has been moved to @end. */
static inline uint64_t time_unpaused(const struct pause_cursor *cursor, uint64_t begin,
				     uint64_t end)
{
	if (end <= begin)
		return 0;
	if (LIKELY(begin >= cursor->paused_until && end <= cursor->next.begin))
		return end - begin;
	return end - begin - cst_capture_paused(cursor->capture, begin, end);
}
