/* SPDX-License-Identifier: Apache-2.0 */
/* The inner loop of a follower that need not give every range. */
#pragma once

#include "decoder/flow/links.h"

/* A place among the elements, and what has been counted, seen and written up to it. */
struct progress {
	const struct element *element, *stamp;
	unsigned int atoms_done;
	struct target next;
	uint64_t instructions;
	struct cst_record *out;
	struct timing timing;
};

/*
 * Takes whole paths for as long as it can, and then goes back to the start of the last. The links
 * take over from there, as only they can bring the state up to date.
 */
void take_paths(struct walk *walk, struct finder finder, struct progress *progress,
		const struct element *end, const struct cst_record *limit);
