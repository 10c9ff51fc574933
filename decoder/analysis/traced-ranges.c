/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/traced-ranges.h"

#include <cstrace/capture.h>

static bool has_run(const struct traced_ranges *traced, uint64_t offset)
{
	return instruction_counts_at(traced->counts, offset).runs;
}

int traced_ranges_find(struct traced_ranges *traced, const struct count_tables *tables,
		       struct cst_error **error)
{
	const struct target_binary *target = traced->target;
	const struct cst_registry_entry *entry = cst_registry_get(traced->registry, target->index);
	struct cst_symbol function;

	traced->is_unknown = entry->has_unknown_filter;
	if (!traced->is_unknown)
		return 0;
	array_for_each(range, &tables->ranges)
		if (range->image == target->index && range->taken &&
		    (range->flags & CST_RANGE_RETURN) &&
		    cst_image_symbol(target->image, range_last(range), &function) &&
		    has_run(traced, function.offset) &&
		    !hash_map_put(&traced->whole_functions, function.offset, 0))
			return error_no_memory(error);
	return 0;
}

bool traced_ranges_holds(const struct traced_ranges *traced, uint64_t offset)
{
	struct cst_symbol function;

	if (cst_registry_covers(traced->registry, traced->target->index, offset) &&
	    (!traced->is_unknown || (cst_image_symbol(traced->target->image, offset, &function) &&
				     hash_map_find(&traced->whole_functions, function.offset, 0))))
		return true;
	return has_run(traced, offset);
}
