/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/spans.h"

#include "common/util/sorted.h"

static int compare_spans(const void *left, const void *right)
{
	const struct address_span *a = left, *b = right;

	return COMPARE(a->low, b->low) ?: COMPARE(b->high, a->high) ?: COMPARE(a->value, b->value);
}

/* Starts at the last of @count spans, none of which begins after @address. */
static uint32_t climb(const span_table *spans, size_t count, uint64_t address)
{
	uint32_t index = count ? count - 1 : NO_SPAN;

	while (index != NO_SPAN && spans->items[index].high <= address)
		index = spans->items[index].enclosing;
	return index;
}

void spans_index(span_table *spans)
{
	array_sort(spans, compare_spans);
	for (size_t i = 0; i < spans->count; i++)
		spans->items[i].enclosing = climb(spans, i, spans->items[i].low);
}

uint32_t spans_find(const span_table *spans, uint64_t address)
{
	size_t begun = PARTITION_POINT(i, spans->count, spans->items[i].low <= address);
	uint32_t index = climb(spans, begun, address);

	return index == NO_SPAN ? NO_SPAN : spans->items[index].value;
}
