/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Holds back what a core traced before it knew that it would run, until the trace commits it. Each
 * atom, and each element with ELEMENT_IS_P0, is one step of speculation.
 */
#pragma once

#include "decoder/protocol/element.h"

enum { MAX_SPECULATION = 1024 };

/* Elements on their way to the follower. A zeroed one is empty. */
struct element_queue {
	element_list list;
	size_t first, ready; /* those from @first up to @ready are certain */
	uint32_t depth; /* the steps after @ready */
};

/* Appends @count elements, and applies those that commit or cancel. False when memory runs out. */
bool speculation_add(struct element_queue *queue, uint32_t max_depth,
		     const struct element *elements, size_t count);
/* At the end of the trace, drops the steps that were never committed. */
void speculation_finish(struct element_queue *queue);
