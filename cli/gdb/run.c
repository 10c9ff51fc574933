/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/motion.h"

struct run {
	struct motion *motion;
	enum direction direction;
	const struct exit_goal *goal;
	cst_position gaps_begin, gaps_end; /* only the gaps between these stop it */
};

static int match(enum stop_reason reason)
{
	return VERDICT_MATCH + (int)reason;
}

bool motion_has_breakpoint(const struct motion *motion, uint64_t address)
{
	array_for_each(breakpoint, &motion->breakpoints)
		if (*breakpoint == address)
			return true;
	return false;
}

bool motion_is_crossing(const struct motion *motion, enum direction direction)
{
	return motion->reason == STOP_GAP && motion->direction == direction;
}

/* Moves @moment within its range to the first breakpoint, which may be where it stands. */
static bool reach_breakpoint(const struct motion *motion, struct moment *moment,
			     enum direction direction)
{
	struct moment at = *moment;

	while (!motion_has_breakpoint(motion, at.pc))
		if (!motion->breakpoints.count || !moment_advance(&at, direction))
			return false;
	*moment = at;
	return true;
}

static bool may_arrive_in(const struct exit_goal *goal, const struct cst_block *block)
{
	array_for_each(frame, &goal->frames) {
		const struct cst_function *function = frame->function;

		if (frame->image == block->image &&
		    (function->kind != CST_FUNCTION_BOUNDED ||
		     block->offset - function->offset < function->size))
			return true;
	}
	return false;
}

/* The kernel is in every process, so its breakpoints hold for all of them. */
static bool is_kernel(uint64_t address)
{
	return BIT(address, 63);
}

static int test_range(const struct run *run, const struct found_record *sighting,
		      struct cst_error **error)
{
	struct playback *playback = run->motion->playback;
	struct moment moment = playback_moment_of(playback, sighting, run->direction);
	bool may_arrive = run->goal && may_arrive_in(run->goal, sighting->block);

	if (may_arrive) {
		const frame_array *stack =
			playback_backtrace(playback, &moment, run->goal->thread, error);

		if (!stack)
			return -1;
		if (stack->items->depth <= run->goal->depth)
			return match(STOP_ARRIVED);
	}
	if (sighting->is_in_scope && run->motion->code &&
	    code_view_lacks(run->motion->code, sighting))
		return match(STOP_NEW_CODE);
	if (reach_breakpoint(run->motion, &moment, run->direction))
		return match(STOP_BREAKPOINT);
	return may_arrive ? VERDICT_NO : VERDICT_NEVER;
}

static int test_in_scope(void *context, const struct found_record *sighting,
			 struct cst_error **error)
{
	const struct run *run = context;

	if (sighting->block)
		return sighting->is_in_scope ? test_range(run, sighting, error) : VERDICT_NEVER;
	if (sighting->position < run->gaps_begin || sighting->position >= run->gaps_end)
		return VERDICT_NO;
	return sighting->is_in_scope || cst_gap_is_loss(sighting->gap.reason) ? match(STOP_GAP)
									      : VERDICT_NO;
}

static int test_with_kernel(void *context, const struct found_record *sighting,
			    struct cst_error **error)
{
	if (sighting->block && is_kernel(sighting->record.address))
		return test_range(context, sighting, error);
	return test_in_scope(context, sighting, error);
}

/* Goes to the last instruction that @search would have met before @boundary, if there is one. */
static int stop_short_of(struct playback *playback, struct record_search search,
			 cst_position boundary, struct cst_error **error)
{
	*(search.direction == FORWARDS ? &search.end : &search.begin) = boundary;
	search.direction = search.direction == FORWARDS ? BACKWARDS : FORWARDS;
	search.can_be_interrupted = false;
	search.kinds = 1 << CST_RECORD_RANGE | 1 << CST_RECORD_EXCEPTION;
	return playback_find_instruction(playback, search, &playback->now, error) < 0 ? -1 : 0;
}

/* With nothing beyond it, a gap is where the trace ends. */
static int stop_at_gap(struct motion *motion, const struct record_search *search,
		       const struct found_record *gap, struct cst_error **error)
{
	struct playback *playback = motion->playback;
	struct moment beyond;
	int result;

	motion->has_gap = true;
	motion->gap = gap->gap;
	if (stop_short_of(playback, *search, gap->position, error) < 0)
		return -1;
	result = playback_find_instruction(
		playback,
		playback_search(playback, gap->position, search->direction, search->scope), &beyond,
		error);
	motion->reason = result ? STOP_GAP : STOP_EDGE;
	return MIN(result, 0);
}

static void stop_at_range(struct motion *motion, const struct found_record *range)
{
	struct playback *playback = motion->playback;

	playback->now = playback_moment_of(playback, range, motion->direction);
	if (motion->reason == STOP_BREAKPOINT)
		reach_breakpoint(motion, &playback->now, motion->direction);
}

/* Gaps count again from the first instruction on. */
static int allow_crossing(struct run *run, const struct record_search *search,
			  struct cst_error **error)
{
	struct moment first = { .position = search->direction == FORWARDS ? search->end : 0 };

	if (playback_find_instruction(run->motion->playback, *search, &first, error) < 0)
		return -1;
	*(search->direction == FORWARDS ? &run->gaps_begin : &run->gaps_end) = first.position;
	return 0;
}

static bool crash_lies_ahead(const struct playback *playback, const struct record_search *search)
{
	return playback->has_crash && search->direction == FORWARDS &&
	       !playback_is_at_crash(playback) &&
	       playback->now.position <= playback->crash.position &&
	       scope_holds(search->scope, playback->crash.runner);
}

static int run_search(struct run *run, struct record_search search, struct cst_error **error)
{
	struct motion *motion = run->motion;
	struct playback *playback = motion->playback;
	bool ends_in_crash = crash_lies_ahead(playback, &search);
	struct found_record found;
	int result;

	search.end = ends_in_crash ? playback->crash.position + 1 : search.end;
	search.kinds = 1 << CST_RECORD_RANGE | 1 << CST_RECORD_GAP;
	search.test = search.scope.thread ? test_in_scope : test_with_kernel;
	search.context = run;
	search.can_be_interrupted = true;
	result = scanner_find(&playback->scanner, &search, &found, error);
	if (result < 0)
		return -1;
	if (result == SCAN_INTERRUPTED) {
		motion->reason = STOP_INTERRUPTED;
		return stop_short_of(playback, search, found.position, error);
	}
	if (result == SCAN_NOTHING) {
		motion->reason = ends_in_crash ? STOP_CRASH : STOP_EDGE;
		return stop_short_of(playback, search,
				     search.direction == FORWARDS ? search.end : search.begin,
				     error);
	}
	motion->reason = found.verdict - VERDICT_MATCH;
	if (motion->reason == STOP_GAP)
		return stop_at_gap(motion, &search, &found, error);
	stop_at_range(motion, &found);
	return 0;
}

/* Goes to a breakpoint in the rest of the present range, or else to the end of the range. */
static bool finish_range(struct motion *motion, enum direction direction)
{
	struct moment *now = &motion->playback->now;
	/* gdb has not been told of a breakpoint where new code began. */
	bool is_unseen = motion->reason == STOP_NEW_CODE;

	while (is_unseen || moment_advance(now, direction)) {
		if (motion_has_breakpoint(motion, now->pc))
			return true;
		is_unseen = false;
	}
	return false;
}

int motion_run(struct motion *motion, enum direction direction, struct thread_scope scope,
	       const struct exit_goal *goal, struct cst_error **error)
{
	struct playback *playback = motion->playback;
	struct run run = { motion, direction, goal, .gaps_end = UINT64_MAX };
	struct record_search search = playback_search(
		playback, position_past(playback->now.position, direction), direction, scope);
	bool was_at_crash = playback_is_at_crash(playback);

	if (motion_is_crossing(motion, direction) && allow_crossing(&run, &search, error) < 0)
		return -1;
	motion->direction = direction;
	motion->has_gap = false;
	if (scope_holds(scope, playback->now.runner) && finish_range(motion, direction))
		motion->reason = STOP_BREAKPOINT;
	else if (!was_at_crash && direction == FORWARDS && playback_is_at_crash(playback))
		motion->reason = STOP_CRASH;
	else
		return run_search(&run, search, error);
	return 0;
}

static int test_breakpoint(void *context, const struct found_record *sighting,
			   UNUSED struct cst_error **error)
{
	const struct motion *motion = context;
	struct moment moment = playback_moment_of(motion->playback, sighting, motion->direction);

	return (sighting->is_in_scope || is_kernel(moment.pc)) &&
			       reach_breakpoint(motion, &moment, motion->direction)
		       ? VERDICT_MATCH
		       : VERDICT_NEVER;
}

int motion_catch_up(struct motion *motion, const struct moment *from, struct cst_error **error)
{
	struct playback *playback = motion->playback;
	struct record_search search = {
		.direction = motion->direction,
		.begin = MIN(from->position, playback->now.position) + 1,
		.end = MAX(from->position, playback->now.position),
		.scope = playback_process(playback),
		.kinds = 1 << CST_RECORD_RANGE,
		.test = test_breakpoint,
		.context = motion,
	};
	struct found_record found;
	int result = scanner_find(&playback->scanner, &search, &found, error);

	if (result == SCAN_FOUND) {
		motion->reason = STOP_BREAKPOINT;
		stop_at_range(motion, &found);
	}
	return result;
}
