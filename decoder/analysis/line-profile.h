/* SPDX-License-Identifier: Apache-2.0 */
/* Tallies source lines. A line is on the stack while it runs, and while a call from it does. */
#pragma once

#include "decoder/analysis/line-table.h"
#include "decoder/analysis/stacks.h"
#include "decoder/analysis/tallies.h"

struct piece_span {
	uint32_t first, count;
};

/* For one capture, with CST_BLOCKS_ALL. Zero it and set the pointers. */
struct line_profile {
	const struct cst_stacks *stacks;
	struct line_table *table;
	struct tallies *tallies; /* its groups are lines; its calls are those that a line made */
	ARRAY(struct line_piece) pieces;
	ARRAY(struct piece_span) blocks;
	ARRAY(struct line_thread) threads;
};

int line_profile_listen(void *listener, const struct cst_call_batch *batch,
			struct cst_error **error);
void line_profile_release(struct line_profile *profile);
