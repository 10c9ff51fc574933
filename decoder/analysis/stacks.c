/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/stacks.h"

#include "common/util/sorted.h"

struct cst_stacks *stacks_new(struct cst_registry *registry, cst_call_listener *listen,
			      void *listener, enum cst_block_events blocks,
			      struct cst_error **error)
{
	struct cst_stacks_options options = { sizeof(options), registry, listen, listener, blocks };

	return cst_stacks_new(&options, error);
}

int stacks_feed(void *stacks, const struct cst_record *records, size_t count,
		struct cst_error **error)
{
	return cst_stacks_feed(stacks, records, count, error);
}

uint32_t stacks_function_limit(const struct cst_stacks *stacks)
{
	return 1 + PARTITION_POINT(i, INT32_MAX, cst_stacks_function(stacks, i + 1));
}

int stacks_check_cost(const struct cst_stacks *stacks, enum cost_kind kind,
		      struct cst_error **error)
{
	if (kind == COST_INSTRUCTIONS ||
	    (kind == COST_TIME ? cst_stacks_have_time(stacks) : cst_stacks_have_cycles(stacks)))
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "the trace has no %s",
		  kind == COST_TIME ? "timestamps" : "cycle counts");
	return error_hint(error, "record it %s, or count instructions",
			  kind == COST_TIME ? "without --no-timestamps" : "with --cycles");
}
