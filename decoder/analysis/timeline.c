/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/timeline.h"

/* No call is longer than its caller, so one threshold keeps the nesting whole. */
static uint64_t length_between(const struct timeline_point *begin, const struct timeline_point *end)
{
	uint64_t elapsed = begin->wall ? end->wall - MIN(begin->wall, end->wall) : 0;

	return MAX(end->instructions - begin->instructions, elapsed);
}

static uint64_t length_of(const struct timeline_slice *slice)
{
	return slice->kind >= SLICE_GAP ? UINT64_MAX : length_between(&slice->begin, &slice->end);
}

static size_t count_at_least(const struct timeline *timeline, uint64_t length)
{
	size_t count = 0;

	array_for_each(slice, &timeline->slices)
		count += length_of(slice) >= length;
	return count - timeline->gaps;
}

/* Raises the threshold just enough to meet the limit. */
static void fold(struct timeline *timeline)
{
	uint64_t low = timeline->threshold, high = low + 1;
	size_t kept = 0;

	if (timeline->slices.count - timeline->gaps <= timeline->limit)
		return;
	for (; high <= UINT64_MAX / 2 && count_at_least(timeline, high) > timeline->limit;
	     high *= 2)
		low = high;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(count_at_least(timeline, middle) > timeline->limit ? &low : &high) = middle;
	}
	timeline->threshold = high;
	array_for_each(slice, &timeline->slices)
		if (length_of(slice) >= high)
			timeline->slices.items[kept++] = *slice;
	timeline->folded_calls += timeline->slices.count - kept;
	timeline->slices.count = kept;
}

static bool keep(struct timeline *timeline, struct timeline_slice slice)
{
	if (timeline->limit && (timeline->slices.count - timeline->gaps) / 3 >= timeline->limit)
		fold(timeline);
	if (length_of(&slice) >= timeline->threshold)
		return array_append(&timeline->slices, slice);
	timeline->folded_calls++;
	return true;
}

static bool add_gap(struct timeline *timeline, struct timeline_slice slice)
{
	if (timeline->limit && timeline->gaps >= timeline->limit) {
		timeline->dropped_gaps++;
		return true;
	}
	timeline->gaps++;
	return array_append(&timeline->slices, slice);
}

static ALWAYS_INLINE bool take_event(struct timeline *timeline, uint32_t index,
				     const struct cst_call_event *event, struct timeline_point now)
{
	struct timeline_thread *thread = &timeline->threads.items[index];

	if (cst_call_event_leaves(event)) {
		struct timeline_point *begin = &thread->open.items[event->depth];

		begin->wall = begin->wall ?: thread->first_wall;
		if (LIKELY(length_between(begin, &now) < timeline->threshold))
			return ++timeline->folded_calls;
		return keep(timeline, (struct timeline_slice){ *begin, now, index, event->function,
							       SLICE_CALL });
	}
	if (event->kind == CST_CALL_GAP)
		return add_gap(timeline, (struct timeline_slice){ now, now, index, event->function,
								  SLICE_GAP });
	if (!cst_call_event_enters(event))
		return true;
	if (!array_extend_to(&thread->open, event->depth + 1))
		return false;
	if (cst_call_event_starts_stack(event))
		thread->stack_start = now;
	thread->open.items[event->depth] =
		event->kind == CST_CALL_CALLER ? thread->stack_start : now;
	return true;
}

static NOINLINE bool add_pauses(struct timeline *timeline, uint32_t index,
				struct timeline_point *now)
{
	struct timeline_thread *thread = &timeline->threads.items[index];
	struct cst_pause pause;

	while (pause_cursor_next(&thread->pauses, timeline->capture, now->wall, &pause)) {
		struct timeline_point begin = { now->order++, now->instructions,
						MAX(pause.begin, thread->last.wall) };
		struct timeline_point end = { now->order++, now->instructions, pause.end };

		if (!keep(timeline, (struct timeline_slice){ begin, end, index, 0, SLICE_PAUSE }))
			return false;
	}
	thread->events = now->order + 1;
	return true;
}

int timeline_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct timeline *timeline = listener;
	struct timeline_thread *thread;

	if (!array_extend_to(&timeline->threads, batch->thread->index + 1))
		return error_no_memory(error);
	thread = &timeline->threads.items[batch->thread->index];
	for (size_t i = 0; i < batch->count; i++) {
		struct timeline_point now = { thread->events++,
					      cst_call_batch_cost(batch, i).instructions,
					      cst_call_batch_wall(batch, i) };

		thread->first_wall = thread->first_wall ?: now.wall;
		if ((UNLIKELY(pause_cursor_is_due(&thread->pauses, now.wall)) &&
		     !add_pauses(timeline, batch->thread->index, &now)) ||
		    !take_event(timeline, batch->thread->index, &batch->events[i], now))
			return error_no_memory(error);
		thread->last = now;
	}
	return 0;
}

int timeline_mark_crash(struct timeline *timeline, const struct cst_stacks *stacks,
			struct cst_error **error)
{
	const struct cst_thread *thread, *victim = NULL;
	struct timeline_point point;
	struct cst_crash crash;

	if (!cst_capture_crash(timeline->capture, &crash))
		return 0;
	for (size_t i = 0; i < timeline->threads.count && (thread = cst_stacks_thread(stacks, i));
	     i++)
		if (thread->capture + 1 ==
			    cst_registry_capture_count(cst_stacks_registry(stacks)) &&
		    (thread->tid <= 0 || thread->tid == (crash.tid > 0 ? crash.tid : crash.pid)) &&
		    timeline->threads.items[i].events)
			victim = thread->tid > 0 || !victim ? thread : victim;
	if (!victim)
		return 0;
	point = timeline->threads.items[victim->index].last;
	point.order++;
	timeline->gaps++;
	if (!array_append(&timeline->slices,
			  (struct timeline_slice){ point, point, victim->index,
						   timeline->signals.count, SLICE_CRASH }) ||
	    !array_append(&timeline->signals, crash.name ?: "signal"))
		return error_no_memory(error);
	return 0;
}

static int compare_slices(const void *left, const void *right)
{
	const struct timeline_slice *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->begin.order, b->begin.order) ?:
	       COMPARE(b->end.order, a->end.order);
}

void timeline_finish(struct timeline *timeline)
{
	if (timeline->limit)
		fold(timeline);
	array_sort(&timeline->slices, compare_slices);
}

void timeline_release(struct timeline *timeline)
{
	array_for_each(thread, &timeline->threads)
		array_free(&thread->open);
	array_free(&timeline->threads);
	array_free(&timeline->slices);
	array_free(&timeline->signals);
}
