/* SPDX-License-Identifier: Apache-2.0 */
/* One source within a decoder. */
#pragma once

#include "decoder/api/cursor.h"

struct task;

/* How other threads decode ahead of the reader. The crew's lock guards it. */
struct lead {
	struct place unclaimed;
	struct task *first, *last;
	unsigned int count;
	uint64_t key; /* how far the reader has got */
	uint64_t stretch, warm_up; /* in bytes of the buffer */
	int trust; /* rises with each guess that was right, and falls faster with the others */
};

struct lane {
	struct route route;
	struct flow_rules rules;
	struct cursor cursor;
	bool is_between_stretches, has_ended;
	struct place stretch_end; /* how far the reader's own thread is to decode */
	struct lead lead;

	struct batch batch;
	size_t next_record, next_mark;
	uint64_t key; /* of the next record, in the order of merging */

	struct cst_totals totals;
	bool has_hidden;
};
