/* SPDX-License-Identifier: Apache-2.0 */
/* One source within a decoder. */
#pragma once

#include "decoder/engine/checkpoints.h"

struct task;

/* How other threads decode ahead of the reader. The worker pool's lock guards it. */
struct readahead {
	struct trace_position unclaimed;
	struct task *first, *last;
	unsigned int count;
	uint64_t key; /* how far the reader has got */
	uint64_t stretch, warm_up; /* in bytes of the buffer */
	int trust; /* rises with each guess that was right, and falls faster with the others */
};

struct known_context {
	struct cst_context context;
	bool is_known;
};

struct source_decoder {
	struct fragment_list fragments;
	struct flow_rules rules;
	struct cursor cursor;
	bool is_tail; /* only the end of its trace is decoded */
	bool is_between_stretches, has_ended;
	struct trace_position stretch_end; /* how far the reader's own thread is to decode */
	struct readahead readahead;

	struct batch batch;
	size_t next_record, next_mark;
	uint64_t key; /* of the next record, in the order of merging */

	struct cst_totals totals;
	bool has_hidden;

	/* These are kept only by a decoder that can seek. */
	struct restart_search restarts;
	struct known_context context; /* at the start of the batch */
};
