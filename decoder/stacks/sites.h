/* SPDX-License-Identifier: Apache-2.0 */
/* Takes a stack through a run of ranges. This is the inner loop of every profile. */
#pragma once

#include "decoder/stacks/stack.h"

/* What is known of each block of one decoder. Zero it and set the first two members. */
struct sites {
	const struct cst_decoder *decoder;
	enum cst_block_events blocks;
	ARRAY(struct site) all;
	ARRAY(struct leg) legs;
	ARRAY(uint32_t) first_legs; /* by path; 0 until it is known */
	bool has_lines;
};

/* Follows a range or a path, and some of the records after it. Returns the next record, or NULL. */
const struct cst_record *sites_follow(struct sites *sites, struct stack *stack,
				      const struct cst_record *record,
				      const struct cst_record *end);
void sites_release(struct sites *sites);
