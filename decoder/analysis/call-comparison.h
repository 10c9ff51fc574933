/* SPDX-License-Identifier: Apache-2.0 */
/* What two calls spent in each chain of callees, matched by name. */
#pragma once

#include <cstrace/calls.h>

#include "decoder/analysis/passes.h"
#include "decoder/analysis/stacks.h"

/* Deeper or more chains than these count for the nearest caller that is kept. */
enum { MAX_COMPARED_DEPTH = 64, MAX_COMPARED_CHAINS = 1 << 18 };

struct chain_cost {
	uint64_t calls, instructions;
	uint64_t duration; /* asleep or not, less the recorder's pauses */
};

/* The first is the call itself. Each comes after its parent. */
struct compared_chain {
	uint32_t parent;
	const char *name; /* untrusted */
	struct chain_cost sides[2];
};

/* A zeroed one is empty. */
struct call_comparison {
	ARRAY(struct compared_chain) chains;
	struct hash_map children; /* by parent and the hash of a name */
	struct hash_map names; /* by that hash */
	bool has_time;
};

/* The decoders of @passes are narrowed to @call. */
int call_comparison_read(struct call_comparison *comparison, int side, struct passes *passes,
			 const struct cst_call *call, struct cst_error **error);
void call_comparison_release(struct call_comparison *comparison);
