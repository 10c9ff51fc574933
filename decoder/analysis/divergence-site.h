/* SPDX-License-Identifier: Apache-2.0 */
/* What a thread was doing between two of its instructions. */
#pragma once

#include "decoder/analysis/stacks.h"

/* An instruction. Without @image, only the function is known. */
struct divergence_frame {
	uint32_t function;
	const struct cst_image *image;
	uint64_t offset;
};

/* Zero it and set the first two members. */
struct divergence_site {
	uint32_t thread;
	uint64_t position; /* the instructions before it */

	ARRAY(struct divergence_frame) before; /* the stack of the last of those, outermost first */
	struct divergence_frame next;
	bool has_next;
	/* What lies between the two: code with no image, another gap, a stack that starts anew. */
	bool has_no_image, has_loss, has_new_stack;

	ARRAY(struct divergence_frame) stack;
};

/* Takes an event of the thread, which has run @position instructions. False without memory. */
bool divergence_site_watch(struct divergence_site *site, const struct cst_stacks *stacks,
			   const struct cst_call_event *event, uint64_t position);
void divergence_site_release(struct divergence_site *site);
