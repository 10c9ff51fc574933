/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A call tree. The capture is read twice: callers that were running before the trace began turn up
 * only when they are returned to, and belong at the top.
 */
#pragma once

#include <cstrace/calls.h>

#include "decoder/output/json.h"
#include "decoder/output/profile/labels.h"

struct call_tree_options {
	unsigned int depth; /* levels to show; 0 for all */
	uint64_t min_time;
	bool is_json;
};

/* Zero it and set the first group of members. */
struct call_tree {
	struct writer *out;
	struct call_tree_options options;
	const struct cst_function_set *function; /* show only calls to these; or NULL */
	ARRAY(struct cst_function_set *) hidden;
	const struct cst_call *call; /* the one that the decoder is narrowed to, or NULL */
	uint64_t last; /* show only each source's last instructions; 0 for all */
	bool is_partial; /* the capture is read from midway */

	const struct cst_capture *capture;
	struct labels labels;
	struct json json;
	ARRAY(struct call_tree_thread) threads;
	ARRAY(uint64_t) shown_from; /* by source */
	ARRAY(uint8_t) marks; /* by function: enum function_mark */
	size_t first_thread; /* the index at which the second reading starts; 0 before it */
	uint64_t frame_count;
	const struct cst_thread *shown_thread;
	const char *caveat;
	bool has_cycles, has_time, has_ticks, has_matched;
};

/* The cst_call_listener for both readings. */
int call_tree_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
/* Ends the first, whose @decoder is at its end. The same call stacks must do the second. */
void call_tree_start(struct call_tree *tree, const struct profile_source *first,
		     const struct cst_decoder *decoder);
void call_tree_finish(struct call_tree *tree);
void call_tree_release(struct call_tree *tree);
