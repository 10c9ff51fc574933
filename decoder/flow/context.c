/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/walk.h"

/* How many elements to search for the timestamp that dates a start of tracing. */
enum { MAX_LOOK_AHEAD = 4096 };

void walk_choose_view(struct walk *walk)
{
	const struct flow_state *state = walk->state;
	struct mapping_cache *mappings = &walk->graph->mappings;
	struct view view;

	memset(&view, 0, sizeof(view));
	view.space = state->thread.space;
	view.waypoints = walk->follower->rules.waypoints;
	view.core.is_64bit = state->core.is_64bit;
	view.core.level = state->core.level;
	view.core.security = state->core.security;
	if (!view.space)
		memcpy(&view.core, &state->core, sizeof(view.core));
	walk->link = LINK_NONE;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding is zeroed. */
	if (walk->view < 0 || memcmp(&mappings->views.items[walk->view], &view, sizeof(view)) != 0)
		walk->view = mapping_cache_add_view(mappings, &view);
	if (walk->view < 0)
		error_no_memory(&walk->error);
}

static int32_t thread_of(const struct follower *follower, const struct cst_core_state *core)
{
	return core_state_thread(core, &follower->rules, follower->fragment.tid);
}

void walk_update_thread(struct walk *walk)
{
	struct flow_state *state = walk->state;
	struct thread_context old = state->thread, *thread = &state->thread;
	struct fragment_context fragment = walk->follower->fragment;
	int32_t tid = thread_of(walk->follower, &state->core);

	walk->follower->quiet.count = 0;
	if (fragment.exec_marks)
		exec_marks_narrow(fragment.exec_marks, fragment.stream, tid, state->starts,
				  &fragment.window);
	if (thread_context_find(&fragment, tid, state->time, state->time_quality, thread,
				&walk->error) < 0)
		return;
	if (thread->tid == 0 && fragment.idle_name)
		thread->name = fragment.idle_name;
	if (thread->tid != old.tid || thread->pid != old.pid || thread->execs != old.execs ||
	    thread->name != old.name || thread->is_hidden != old.is_hidden)
		state->is_context_due = true;
	/* Each thread's records must show its own gaps. */
	if (state->is_in_gap && state->gap_reason == CST_GAP_NO_IMAGE &&
	    (thread->tid != old.tid || thread->is_hidden != old.is_hidden))
		walk_leave_gap(walk);
	if (state->has_thread && old.is_hidden && !thread->is_hidden)
		emit_record(walk, (struct cst_record){ .kind = CST_RECORD_TRACE_ON });
	state->has_thread = true;
	walk_choose_view(walk);
}

static bool is_timed(const struct walk *walk)
{
	return walk->follower->fragment.processes && walk->follower->rules.has_timestamps;
}

/* It may be short of the truth, and is then found again. This spares converting each timestamp. */
static struct quiet_time find_quiet_time(const struct walk *walk, uint64_t timestamp)
{
	const struct flow_state *state = walk->state;
	uint64_t until = state->thread.valid_until;

	if (walk->follower->skips_time)
		until = MIN(until, process_table_next_change(walk->follower->fragment.processes,
							     state->time));
	for (uint64_t count = 1ULL << 32; count && !state->thread.is_hidden; count >>= 4) {
		uint64_t last =
			trace_clock_time(walk->follower->fragment.clock, timestamp + count - 1);

		if (last >= state->time && last < until)
			return (struct quiet_time){ timestamp, count };
	}
	return (struct quiet_time){ 0 };
}

void walk_timestamp(struct walk *walk, const struct element *element)
{
	bool has_cycles = element->flags & ELEMENT_HAS_COUNT;

	emit_record(walk, (struct cst_record){ .kind = CST_RECORD_TIMESTAMP,
					       .flags = has_cycles ? CST_TIMESTAMP_HAS_CYCLES : 0,
					       .block = element->number,
					       .value = element->value });
	if (!walk->follower->fragment.processes)
		return;
	walk_mark_time(walk, element->value);
	if (walk->state->time >= walk->state->thread.valid_until)
		walk_update_thread(walk);
	walk->follower->quiet = find_quiet_time(walk, element->value);
}

/*
 * The last timestamp can be long past when tracing starts or a thread arrives, so the next one
 * dates what follows, provided that it comes before another such start.
 */
static bool date_start(struct walk *walk, const struct element *start, const struct element *end,
		       bool is_last)
{
	const struct element *element = start + 1;
	bool has_had_context = start->kind == ELEMENT_CONTEXT;

	for (; element < end && element - start < MAX_LOOK_AHEAD; element++) {
		if ((element->kind == ELEMENT_FLOW || element->kind == ELEMENT_CYCLES) &&
		    has_had_context)
			continue;
		if (element->kind == ELEMENT_TIMESTAMP) {
			walk_mark_time(walk, element->value);
			return true;
		}
		if (element->kind == ELEMENT_TRACE_ON || element->kind == ELEMENT_GAP ||
		    (element->kind == ELEMENT_CONTEXT && has_had_context))
			break;
		/* The timestamp of a sync point can follow its context. */
		has_had_context =
			element->kind != ELEMENT_SYNC &&
			(has_had_context || element->kind == ELEMENT_CONTEXT || element->count);
	}
	if (element == end && !is_last)
		return false;
	walk->state->time_quality = MIN(walk->state->time_quality, TIME_PASSED);
	return true;
}

/* True if the thread may come back in another program. */
static bool count_start(struct walk *walk)
{
	return walk->follower->fragment.exec_marks && ++walk->state->starts;
}

static bool is_thread_stale(const struct walk *walk)
{
	const struct flow_state *state = walk->state;

	return is_timed(walk) &&
	       (state->time_quality != TIME_EXACT || state->time >= state->thread.valid_until);
}

bool walk_trace_on(struct walk *walk, const struct element *element, const struct element *end,
		   bool is_last)
{
	struct flow_state *state = walk->state;
	bool was_hidden = state->thread.is_hidden;

	/* A target that was left out may or may not have been popped. */
	if (state->pc_status == PC_AFTER_JUMP || state->pc_status == PC_AFTER_CALL)
		return_stack_clear(&walk->follower->returns);
	walk_abandon_pc(walk);
	if (is_timed(walk) && !date_start(walk, element, end, is_last))
		return false;
	if (count_start(walk) || is_thread_stale(walk))
		walk_update_thread(walk);
	if (!was_hidden)
		emit_record(walk, (struct cst_record){ .kind = CST_RECORD_TRACE_ON });
	return true;
}

bool walk_context(struct walk *walk, const struct element *element, const struct element *end,
		  bool is_last)
{
	struct flow_state *state = walk->state;
	struct cst_core_state core = state->core;
	bool is_new_thread;

	core_state_merge(&core, &element->core);
	is_new_thread =
		!state->has_context || thread_of(walk->follower, &core) != state->thread.tid;
	if (is_new_thread && is_timed(walk) && !date_start(walk, element, end, is_last))
		return false;
	core_state_merge(&state->core, &element->core);
	state->has_context = true;
	if (count_start(walk) || is_new_thread)
		walk_update_thread(walk);
	else
		walk_choose_view(walk);
	emit_context(walk);
	return true;
}
