/* SPDX-License-Identifier: Apache-2.0 */
/* The inner loop of a reader that only counts. */
#pragma once

#include "decoder/flow/links.h"

/* A place among the elements, and what has been counted and seen up to it. */
struct progress {
	const struct element *element, *stamp;
	unsigned int atoms_done;
	struct target next;
	uint64_t instructions;
};

/*
 * Takes whole paths for as long as it can, and then goes back to the start of the last. The links
 * take over from there, as only they can bring the state up to date.
 */
struct progress take_paths(const struct walk *walk, struct finder finder, struct progress start,
			   const struct element *end);
