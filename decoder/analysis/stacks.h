/* SPDX-License-Identifier: Apache-2.0 */
/* The library's call stacks, with what the analyses add to them. */
#pragma once

#include <cstrace/stacks.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"

DEFINE_CLEANUP(struct cst_stacks *, cst_stacks_free)

enum cost_kind { COST_INSTRUCTIONS, COST_CYCLES, COST_TIME };

static inline uint64_t cost_of(struct cst_cost cost, enum cost_kind kind)
{
	return kind == COST_INSTRUCTIONS ? cost.instructions
	       : kind == COST_CYCLES	 ? cost.cycles
					 : cost.time;
}

/* If not, the cycles and time of every event are 0. */
static inline bool call_batch_is_timed(const struct cst_call_batch *batch)
{
	return batch->times || batch->offset.cycles || batch->offset.time;
}

/* A call through a stub is one call, and an exception is none. @function may be NULL. */
static inline bool function_is_call_target(const struct cst_function *function)
{
	return !function || (!function->is_stub && function->kind != CST_FUNCTION_EVENT);
}

/* @registry and @listen may be NULL. */
struct cst_stacks *stacks_new(struct cst_registry *registry, cst_call_listener *listen,
			      void *listener, enum cst_block_events blocks,
			      struct cst_error **error);
/* cst_stacks_feed(), for a caller that holds any consumer of records. */
int stacks_feed(void *stacks, const struct cst_record *records, size_t count,
		struct cst_error **error);
/* One more than the highest number of a function. */
uint32_t stacks_function_limit(const struct cst_stacks *stacks);
/* Fails if no capture traced this cost. */
int stacks_check_cost(const struct cst_stacks *stacks, enum cost_kind kind,
		      struct cst_error **error);
