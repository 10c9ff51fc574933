/* SPDX-License-Identifier: Apache-2.0 */
/* The lines of a call tree, as indented text or as JSON. */
#pragma once

#include "decoder/output/profile/call-tree.h"

enum tree_line_kind {
	LINE_OPEN, /* a call that has others within it */
	LINE_CLOSE, /* the end of such a call */
	LINE_CALL, /* one that has none */
	LINE_GAP,
	LINE_PAUSE,
};

struct tree_line {
	enum tree_line_kind kind;
	const struct cst_thread *thread;
	size_t level;
	uint32_t function; /* of a gap, the enum cst_gap_reason */
	uint64_t id, parent; /* frames count from 1 as they start; 0 for none */
	uint64_t start;
	struct cst_cost used; /* its time is the duration */
	bool lacks_call, lacks_return;
	bool is_outside; /* a caller of the one call that is shown */
};

void tree_write_line(struct call_tree *tree, const struct tree_line *line);
