/* SPDX-License-Identifier: Apache-2.0 */
/* Tallies the calls into some functions by their caller, or those out of them by their callee. */
#pragma once

#include "decoder/analysis/tallies.h"

/* Zero it and set the first four members. */
struct neighbours {
	const struct cst_stacks *stacks;
	const struct cst_function_set *functions;
	bool wants_callers;
	struct tallies
		*tallies; /* its groups are the neighbours; an unseen caller is CST_NO_FUNCTION */

	ARRAY(uint8_t)
	members; /* by function: 0 if not yet known, else 1 + whether it is in the set */
	ARRAY(struct neighbour_thread) threads;
	bool has_run;
};

cst_call_listener neighbours_listen;
void neighbours_release(struct neighbours *neighbours);
