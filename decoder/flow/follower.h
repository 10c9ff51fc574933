/* SPDX-License-Identifier: Apache-2.0 */
/* Turns any protocol's elements into records, by following them through the code. */
#pragma once

#include "decoder/flow/batch.h"
#include "decoder/flow/graph.h"
#include "decoder/flow/return-stack.h"
#include "decoder/flow/thread-context.h"
#include "decoder/protocol/protocol.h"

enum { MAX_WALK_INSTRUCTIONS = 1 << 20 };

enum flow_detail {
	DETAIL_RANGES,
	DETAIL_PATHS, /* one record stands for ranges that often run together */
	DETAIL_TOTALS, /* nobody reads the records, so most are left out */
};

/* What is known of the address of the next instruction. */
enum pc_status {
	PC_UNKNOWN,
	PC_INTERRUPTED, /* by an exception; flow resumes there unless an address comes first */
	PC_AFTER_JUMP, /* an indirect branch was taken, and its target has yet to come */
	PC_AFTER_CALL, /* the same, for a call */
	PC_TRACED, /* the trace gave it */
	PC_FOLLOWED, /* the code led to it */
};

/* Plain data with nothing of one thread's graph, so that another thread can go on from it. */
struct flow_state {
	uint64_t pc;
	uint64_t time; /* in the units of trace_clock_time() */
	uint64_t starts; /* counted only where there are exec marks */
	struct thread_context thread;
	struct cst_core_state core;
	const struct cst_image *gap_image;
	uint8_t gap_reason; /* of the last gap, with @is_in_gap */
	uint8_t isa, pc_status, time_quality;
	bool is_in_gap; /* nothing has been decoded since the last gap */
	bool is_syncing; /* a sync point's address has yet to come */
	bool has_thread, has_context, is_context_due;
};

/* Where the last run stopped, to save looking it up again in the same graph. */
struct bookmark {
	const struct graph *graph;
	uint64_t epoch;
	int32_t view;
	node_link link;
};

struct follower {
	struct flow_rules rules;
	struct fragment_context fragment;
	uint16_t source;
	uint8_t detail; /* enum flow_detail */
	bool skips_time; /* nobody reads timestamps or cycles */
	bool marks_time; /* for merging with other sources */
	struct flow_state state;
	struct return_stack returns;
	struct bookmark bookmark;
	struct quiet_time quiet; /* without @skips_time, only for the thread that runs */
};

/* Forgets everything of earlier trace. */
void follower_restart(struct follower *follower);
/* Whether they will make the same records of the same elements. */
bool follower_equal(struct follower *a, struct follower *b);

struct follow_request {
	const struct element *elements;
	size_t count;
	bool is_last; /* no more will come, so do not wait to look ahead */
	size_t batch_limit; /* stop after the element that reaches this many records */
};

/* Appends to @batch. Returns how many elements it has finished with, or -1. */
ssize_t follower_run(struct follower *follower, struct graph *graph,
		     const struct follow_request *request, struct batch *batch,
		     struct cst_error **error);
