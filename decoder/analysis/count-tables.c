/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/count-tables.h"

#include "common/util/macros.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct range_count *a = left, *b = right;

	return COMPARE(a->image, b->image) ?: COMPARE(a->offset, b->offset) ?:
	       COMPARE(a->size, b->size) ?: COMPARE(a->isa, b->isa) ?: COMPARE(a->flags, b->flags);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge_count *a = left, *b = right;

	return COMPARE(a->from_image, b->from_image) ?: COMPARE(a->from, b->from) ?:
	       COMPARE(a->to_image, b->to_image) ?: COMPARE(a->to, b->to);
}

void count_tables_merge(struct count_tables *tables)
{
	struct range_count *range = NULL;
	struct edge_count *edge = NULL;

	array_sort(&tables->ranges, compare_ranges);
	array_for_each(next, &tables->ranges) {
		if (range && compare_ranges(range, next) == 0) {
			range->runs += next->runs;
			range->taken += next->taken;
		} else {
			range = range ? range + 1 : next;
			*range = *next;
		}
	}
	tables->ranges.count = range ? range - tables->ranges.items + 1 : 0;

	array_sort(&tables->edges, compare_edges);
	array_for_each(next, &tables->edges) {
		if (edge && compare_edges(edge, next) == 0) {
			edge->count += next->count;
			edge->flags |= next->flags;
		} else {
			edge = edge ? edge + 1 : next;
			*edge = *next;
		}
	}
	tables->edges.count = edge ? edge - tables->edges.items + 1 : 0;
}
