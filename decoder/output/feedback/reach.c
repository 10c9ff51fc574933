/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/feedback/reach.h"

#include "decoder/input/capture.h"

/* A filter of perf's reads as a trigger too, since perf does not record its addresses. */
static bool has_trigger(const struct cst_capture *capture)
{
	array_for_each(filter, &capture->filters)
		if (filter->kind == FILTER_START || filter->kind == FILTER_STOP)
			return true;
	return false;
}

static bool has_run(const struct reach *reach, uint64_t offset)
{
	return instruction_counts_at(reach->counts, offset).runs;
}

int reach_find(struct reach *reach, const struct count_tables *tables, struct cst_error **error)
{
	const struct subject *subject = reach->subject;
	const struct catalog_image *entry = &reach->catalog->images.items[subject->index];
	struct cst_symbol function;

	array_for_each(part, &entry->filtered)
		reach->is_unknown |= !entry->is_whole && has_trigger(part->capture);
	if (!reach->is_unknown)
		return 0;
	array_for_each(range, &tables->ranges)
		if (range->image == subject->index && range->taken &&
		    (range->flags & CST_RANGE_RETURN) &&
		    cst_image_symbol(subject->image, range_last(range), &function) &&
		    has_run(reach, function.offset) &&
		    !hash_map_put(&reach->whole_functions, function.offset, 0))
			return error_no_memory(error);
	return 0;
}

bool reach_holds(const struct reach *reach, uint64_t offset)
{
	struct cst_symbol function;

	if (catalog_covers(reach->catalog, reach->subject->index, offset) &&
	    (!reach->is_unknown || (cst_image_symbol(reach->subject->image, offset, &function) &&
				    hash_map_find(&reach->whole_functions, function.offset, 0))))
		return true;
	return has_run(reach, offset);
}
