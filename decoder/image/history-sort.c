/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/image.h"

static int compare_events(const void *left, const void *right)
{
	const struct history_event *a = *(const struct history_event *const *)left;
	const struct history_event *b = *(const struct history_event *const *)right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a, b);
}

static bool is_sorted(const history_log *history)
{
	for (size_t i = 1; i < history->count; i++)
		if (history->items[i].time_ns < history->items[i - 1].time_ns)
			return false;
	return true;
}

int history_sort(history_log *history, struct cst_error **error)
{
	cleanup_free const struct history_event **order = NULL;
	cleanup_free struct history_event *sorted = NULL;

	if (is_sorted(history))
		return 0;
	order = calloc(history->count, sizeof(const struct history_event *));
	sorted = calloc(history->count, sizeof(*sorted));
	if (!order || !sorted)
		return error_no_memory(error);
	for (size_t i = 0; i < history->count; i++)
		order[i] = &history->items[i];
	qsort(order, history->count, sizeof(const struct history_event *), compare_events);
	for (size_t i = 0; i < history->count; i++)
		sorted[i] = *order[i];
	free(history->items);
	history->items = TAKE(sorted);
	history->capacity = history->count;
	return 0;
}
