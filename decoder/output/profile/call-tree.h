/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An indented call tree. The capture is read twice: callers that were running before the trace
 * began turn up only when they are returned to, and belong at the top.
 */
#pragma once

#include "decoder/output/profile/labels.h"

/* Zero it and set the first three members. */
struct call_tree {
	struct writer *out;
	const struct cst_function_set *function; /* show only calls to these; or NULL */
	uint64_t last; /* show only each source's last instructions; 0 for all */

	struct labels labels;
	ARRAY(struct call_tree_thread) threads;
	ARRAY(uint64_t) shown_from; /* by source */
	ARRAY(uint8_t)
	matches; /* by function: 0 if not yet known, else 1 + whether it is @function */
	size_t first_thread; /* the index at which the second reading starts; 0 before it */
	const struct cst_thread *shown_thread;
	const char *caveat;
	bool has_cycles, has_time, has_ticks;
};

/* The cst_call_listener for both readings. */
int call_tree_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error);
/* Ends the first, whose @decoder is at its end. The same call stacks must do the second. */
void call_tree_start(struct call_tree *tree, const struct profile_source *first,
		     const struct cst_decoder *decoder);
void call_tree_release(struct call_tree *tree);
