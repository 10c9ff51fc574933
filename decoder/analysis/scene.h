/* SPDX-License-Identifier: Apache-2.0 */
/* What a thread was doing between two of its instructions. */
#pragma once

#include "decoder/analysis/call-stacks.h"

/* An instruction. Without @image, only the function is known. */
struct scene_frame {
	uint32_t function;
	const struct cst_image *image;
	uint64_t offset;
};

/* Zero it and set the first two members. */
struct scene {
	uint32_t thread;
	uint64_t position; /* the instructions before it */

	ARRAY(struct scene_frame) before; /* the stack of the last of those, outermost first */
	struct scene_frame next;
	bool has_next;
	/* What lies between the two: code with no image, another gap, a stack that starts anew. */
	bool has_no_image, has_loss, has_new_stack;

	ARRAY(struct scene_frame) stack;
};

/* Takes an event of the thread, which has run @position instructions. False without memory. */
bool scene_watch(struct scene *scene, const struct call_stacks *stacks,
		 const struct call_event *event, uint64_t position);
void scene_release(struct scene *scene);
