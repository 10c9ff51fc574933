/* SPDX-License-Identifier: Apache-2.0 */
/* Moves through the trace: by one instruction, over a call, or up to a breakpoint. */
#pragma once

#include "cli/gdb/code-view.h"

enum stop_reason {
	STOP_ARRIVED,
	STOP_BREAKPOINT,
	STOP_NEW_CODE, /* gdb must place its breakpoints again before the run goes on */
	STOP_GAP,
	STOP_CRASH,
	STOP_EDGE, /* the trace has no more in this direction */
	STOP_INTERRUPTED,
};

/* Which of gdb's commands the single steps are for. */
enum step_manner {
	MANNER_STEPI,
	MANNER_NEXTI,
	MANNER_NEXT,
	MANNER_STEP,
	MANNER_FINISH,
	MANNER_ENTER, /* as `step`, into code without source lines too */
};

/* Zero it and set the first two. */
struct motion {
	struct playback *playback;
	const struct code_view *code; /* NULL never stops for new code */
	ARRAY(uint64_t) breakpoints;

	/* How the last move ended. */
	enum direction direction;
	enum stop_reason reason;
	bool has_gap; /* an edge can have one too */
	struct cst_gap gap;
};

/* Calls that a run is to leave. It arrives in a frame of at most this depth. */
struct exit_goal {
	uint32_t thread, depth;
	frame_array frames; /* those that it can arrive in */
};

/* run.c */

bool motion_has_breakpoint(const struct motion *motion, uint64_t address);
/* Whether a move in @direction starts by crossing the gap at which the last one stopped. */
bool motion_is_crossing(const struct motion *motion, enum direction direction);
/* Runs until something stops it. @goal may be NULL. */
int motion_run(struct motion *motion, enum direction direction, struct thread_scope scope,
	       const struct exit_goal *goal, struct cst_error **error);
/* Goes to the first breakpoint that any thread met between @from and now. Returns 1, 0 or -1. */
int motion_catch_up(struct motion *motion, const struct moment *from, struct cst_error **error);

/* step.c */

/* Other threads move along, and stop at no breakpoint. */
int motion_step(struct motion *motion, enum direction direction, uint32_t thread,
		enum step_manner manner, struct cst_error **error);
