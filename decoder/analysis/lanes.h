/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of struct call_stacks: which thread each source runs, as threads come and go. */
#pragma once

#include "decoder/analysis/sites.h"

struct thread {
	struct call_thread public;
	struct stack stack;
	struct lane *lane; /* where it ran last */
	uint32_t execs;
	uint64_t losses; /* the capture's, when its stack was last known to hold */
	bool may_have_left; /* it last ran at a time of which some CPU's trace was not read */
};

/* A source. */
struct lane {
	struct clock clock;
	struct thread *thread; /* running now; NULL before the first, or if it has moved on */
	struct thread *named; /* the thread of the last context, or NULL */
	bool is_broken; /* tracing has been off since the last range or exception */
	bool is_silent,
		is_untimed; /* it is read from midway, and has given no record, or no time */
};

struct call_stacks {
	struct catalog own_catalog;
	struct functions functions;
	struct call_sink sink;
	ARRAY(struct thread *) threads;
	uint32_t capture_count;

	/* The rest lasts for one capture. */
	const struct cst_capture *capture;
	size_t first_thread;
	struct hash_map threads_by_id;
	struct sites sites;
	ARRAY(struct lane *) lanes;
	struct lane *last_lane;
	uint64_t losses; /* gaps in which any thread could have run */
	size_t silent_lanes, untimed_lanes;
};

/* These fail only when memory runs out. */
struct lane *lanes_find(struct call_stacks *stacks, uint16_t source);
bool lanes_follow_context(struct call_stacks *stacks, struct lane *lane,
			  const struct cst_context *context);
/* The stack that the next record of @lane acts on. */
struct stack *lanes_stack(struct call_stacks *stacks, struct lane *lane);

/* @lane is read from midway, so threads may run there unseen until its part begins. */
void lanes_start_late(struct call_stacks *stacks, struct lane *lane);
void lanes_note_record(struct call_stacks *stacks, struct lane *lane, bool is_timestamp);

/* Takes the thread, if there is one, off @lane. */
void lanes_pause(struct call_stacks *stacks, struct lane *lane);
