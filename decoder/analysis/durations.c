/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/durations.h"

#include "common/util/sorted.h"

typedef int call_order(const void *left, const void *right);

/* The worst first. This is the order by which an index picks the slowest call. */
static int compare_times(const void *left, const void *right)
{
	const struct cst_call *a = left, *b = right;

	return COMPARE(b->duration, a->duration) ?: COMPARE(b->cost.instructions, a->cost.instructions) ?: COMPARE(a->number, b->number);
}

static int compare_instructions(const void *left, const void *right)
{
	const struct cst_call *a = left, *b = right;

	return COMPARE(b->cost.instructions, a->cost.instructions) ?: COMPARE(a->number, b->number);
}

static void keep_worst(struct ranking *ranking, uint64_t top, call_order *order)
{
	array_sort(&ranking->worst, order);
	if (top && ranking->worst.count >= top) {
		ranking->worst.count = top;
		ranking->bar = ranking->worst.items[top - 1];
	}
}

static ALWAYS_INLINE bool rank(struct ranking *ranking, const struct cst_call *call, uint64_t value,
			       uint64_t top, call_order *order)
{
	struct hash_entry *entry = hash_map_put(&ranking->counts, value, 0);

	if (!entry)
		return false;
	entry->number++;
	ranking->sum += (double)value;
	if (ranking->bar.number && order(call, &ranking->bar) > 0)
		return true;
	if (top && ranking->worst.count / 2 >= top)
		keep_worst(ranking, top, order);
	return array_append(&ranking->worst, *call);
}

bool durations_add(struct durations *durations, const struct cst_call *call)
{
	durations->calls++;
	durations->unfinished += !call->has_returned;
	return rank(&durations->by_time, call, call->duration, durations->top, compare_times) &&
	       rank(&durations->by_instructions, call, call->cost.instructions, durations->top,
		    compare_instructions);
}

static bool finish_ranking(struct ranking *ranking, uint64_t top, call_order *order)
{
	keep_worst(ranking, top, order);
	hash_map_for_each(entry, &ranking->counts)
		if (!array_append(&ranking->values,
				  (struct value_count){ entry->key, entry->number }))
			return false;
	array_sort(&ranking->values, compare_numbers);
	return true;
}

bool durations_finish(struct durations *durations)
{
	return finish_ranking(&durations->by_time, durations->top, compare_times) &&
	       finish_ranking(&durations->by_instructions, durations->top, compare_instructions);
}

static void release_ranking(struct ranking *ranking)
{
	hash_map_free(&ranking->counts);
	array_free(&ranking->values);
	array_free(&ranking->worst);
}

void durations_release(struct durations *durations)
{
	release_ranking(&durations->by_time);
	release_ranking(&durations->by_instructions);
}

uint64_t ranking_percentile(const struct ranking *ranking, uint64_t calls, unsigned int thousandths)
{
	uint64_t wanted = (calls * thousandths + 999) / 1000, seen = 0;

	array_for_each(entry, &ranking->values) {
		seen += entry->calls;
		if (seen >= wanted)
			return entry->value;
	}
	return 0;
}
