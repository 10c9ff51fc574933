/* SPDX-License-Identifier: Apache-2.0 */
/*
 * gdb makes `next` and `step` out of single steps, and passes over calls by guesses that need
 * registers and symbols. The trace knows every call, so where the client says which command is
 * running, a single step passes over whatever that command would not stop in.
 */
#include "cli/gdb/motion.h"

struct thread_step {
	struct motion *motion;
	enum direction direction;
	uint32_t thread;
};

static int test_gap(void *is_migration, const struct found_record *sighting,
		    UNUSED struct cst_error **error)
{
	return sighting->is_in_scope ||
			       (*(bool *)is_migration && cst_gap_is_loss(sighting->gap.reason))
		       ? VERDICT_MATCH
		       : VERDICT_NO;
}

/* Trace that another CPU lost matters only if the thread may have been there. */
static int find_gap(struct motion *motion, struct record_search search, const struct moment *next,
		    struct cst_error **error)
{
	struct playback *playback = motion->playback;
	bool is_migration = next && next->source != playback->now.source;
	struct found_record found;
	int result;

	if (next)
		*(search.direction == FORWARDS ? &search.end : &search.begin) = next->position;
	search.kinds = 1 << CST_RECORD_GAP;
	search.test = test_gap;
	search.context = &is_migration;
	result = scanner_find(&playback->scanner, &search, &found, error);
	motion->has_gap = result == SCAN_FOUND;
	if (motion->has_gap)
		motion->gap = found.gap;
	return result;
}

static int step_to_next_range(const struct thread_step *step, bool is_crossing,
			      struct cst_error **error)
{
	struct motion *motion = step->motion;
	struct playback *playback = motion->playback;
	struct record_search search =
		playback_search(playback, position_past(playback->now.position, step->direction),
				step->direction, (struct thread_scope){ .thread = step->thread });
	struct moment next;
	int result;

	search.can_be_interrupted = true;
	result = playback_find_instruction(playback, search, &next, error);
	search.can_be_interrupted = false;
	if (result < 0 || (result != SCAN_INTERRUPTED && !is_crossing &&
			   find_gap(motion, search, result ? &next : NULL, error) < 0))
		return -1;
	if (result != SCAN_FOUND)
		motion->reason = result == SCAN_NOTHING ? STOP_EDGE : STOP_INTERRUPTED;
	else if (motion->has_gap)
		motion->reason = STOP_GAP;
	else
		playback->now = next;
	return 0;
}

static int step_once(const struct thread_step *step, struct cst_error **error)
{
	struct motion *motion = step->motion;
	struct playback *playback = motion->playback;
	bool is_crossing = motion_is_crossing(motion, step->direction);

	motion->direction = step->direction;
	motion->reason = STOP_ARRIVED;
	motion->has_gap = false;
	if ((playback->now.runner.thread != step->thread ||
	     !moment_advance(&playback->now, step->direction)) &&
	    step_to_next_range(step, is_crossing, error) < 0)
		return -1;
	if (motion->reason == STOP_ARRIVED && step->direction == FORWARDS &&
	    playback_is_at_crash(playback))
		motion->reason = STOP_CRASH;
	return 0;
}

static int innermost_frame(const struct thread_step *step, struct playback_frame *frame,
			   struct cst_error **error)
{
	struct playback *playback = step->motion->playback;
	const frame_array *stack =
		playback_backtrace(playback, &playback->now, step->thread, error);

	*frame = stack && stack->count ? stack->items[0] : (struct playback_frame){ 0 };
	return stack ? 0 : -1;
}

/* Runs until the stack is at most @depth deep. Gives the reason in the motion. */
static int leave_calls(const struct thread_step *step, uint32_t depth, struct cst_error **error)
{
	struct playback *playback = step->motion->playback;
	const frame_array *stack =
		playback_backtrace(playback, &playback->now, step->thread, error);
	struct exit_goal goal = { step->thread, .depth = depth };
	int result;

	if (!stack)
		return -1;
	if (!array_reserve(&goal.frames, stack->count))
		return error_no_memory(error);
	array_for_each(frame, stack)
		if (frame->depth <= depth && frame->function)
			goal.frames.items[goal.frames.count++] = *frame;
	/* With no known caller to arrive in, gdb must find its own way. */
	step->motion->reason = goal.frames.count ? STOP_ARRIVED : STOP_BREAKPOINT;
	result = goal.frames.count
			 ? motion_run(step->motion, step->direction,
				      (struct thread_scope){ .thread = step->thread }, &goal, error)
			 : 0;
	array_free(&goal.frames);
	return result;
}

static bool is_stub(const struct playback_frame *frame)
{
	return frame->function && frame->function->is_stub;
}

/* The greatest depth at which a step from @origin that has come to @top may end. */
static uint32_t deepest_stop(enum step_manner manner, enum direction direction,
			     const struct playback_frame *origin, const struct playback_frame *top)
{
	bool is_callee = top->depth == origin->depth + 1;

	if (manner == MANNER_ENTER && is_callee)
		return top->depth;
	if (manner == MANNER_STEP && is_callee && top->image &&
	    (is_stub(top) || cst_image_debug_file(top->image)))
		return top->depth;
	if (manner != MANNER_FINISH)
		return origin->depth;
	/* reverse-finish ends with one step back from the entry, which must reach the caller. */
	if (direction == BACKWARDS && origin->function &&
	    origin->offset == origin->function->offset)
		return origin->depth - 1;
	return top->depth;
}

static int pass_over_calls(const struct thread_step *step, enum step_manner manner,
			   const struct playback_frame *origin, struct cst_error **error)
{
	struct motion *motion = step->motion;
	uint32_t stub_depth = 0;
	struct playback_frame top;
	int result = 0;

	while (result == 0 && motion->reason == STOP_ARRIVED &&
	       (result = innermost_frame(step, &top, error)) == 0) {
		uint32_t deepest = deepest_stop(manner, step->direction, origin, &top);

		if (motion_has_breakpoint(motion, top.pc)) {
			motion->reason = top.depth > deepest ? STOP_BREAKPOINT : STOP_ARRIVED;
			break;
		}
		if (stub_depth && top.depth > stub_depth) { /* the dynamic linker is at work */
			result = leave_calls(step, stub_depth, error);
		} else if (top.depth > deepest) {
			result = leave_calls(step, deepest, error);
		} else if (is_stub(&top) && manner != MANNER_NEXTI && manner != MANNER_FINISH) {
			stub_depth = top.depth;
			result = step_once(step, error);
		} else {
			break;
		}
	}
	return result;
}

int motion_step(struct motion *motion, enum direction direction, uint32_t thread,
		enum step_manner manner, struct cst_error **error)
{
	struct thread_step step = { motion, direction, thread };
	struct playback *playback = motion->playback;
	bool was_waiting = playback->now.runner.thread != thread;
	cst_position from = playback->now.position;
	struct playback_frame origin = { 0 };
	struct moment first;

	if (((was_waiting || manner != MANNER_STEPI) &&
	     innermost_frame(&step, &origin, error) < 0) ||
	    step_once(&step, error) < 0)
		return -1;
	/* That only brought the moment to where the thread was shown to be. */
	if (was_waiting && motion->reason == STOP_ARRIVED && playback->now.pc == origin.pc &&
	    step_once(&step, error) < 0)
		return -1;
	if (manner == MANNER_STEPI || playback->now.position == from)
		return 0;
	first = playback->now;
	if (pass_over_calls(&step, manner, &origin, error) < 0)
		return -1;
	/* Only gdb knows whether a breakpoint within the call counts, so it must go there itself.
	 */
	if (motion->reason == STOP_BREAKPOINT || motion->reason == STOP_NEW_CODE) {
		playback->now = first;
		motion->reason = STOP_ARRIVED;
	}
	return 0;
}
