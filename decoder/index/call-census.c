/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/index/call-census.h"

#include <cstrace/process.h>

struct call_start {
	uint64_t instructions, wall;
	uint64_t source_instructions;
	uint16_t source, kind;
};

struct census_thread {
	ARRAY(struct call_start) starts; /* by depth */
};

static bool know_function(struct call_census *census, uint32_t function)
{
	return array_extend_to(&census->counts, function + 1) &&
	       array_extend_to(&census->histories, function + 1);
}

/* The same measure as a call reader's. */
static NOINLINE void weigh_call(struct call_census *census, const struct cst_call_batch *batch,
				size_t i, const struct call_start *start)
{
	uint32_t function = batch->events[i].function;
	struct function_count *count = &census->counts.items[function];
	uint64_t begin = start->wall ?: batch->thread->first_wall,
		 end = MAX(begin, cst_call_batch_wall(batch, i));
	struct slowest_call call = { end - begin - cst_capture_paused(census->capture, begin, end),
				     cst_call_batch_cost(batch, i).instructions -
					     start->instructions,
				     start->source_instructions, start->source, 0 };

	if (start->kind != CST_CALL_ENTER ||
	    (COMPARE(call.duration, count->duration)
		     ?: COMPARE(call.instructions, count->instructions)) < 0)
		return;
	census->histories.items[function].slowest = call;
	count->duration = call.duration;
	count->instructions = call.instructions + 1;
}

/* No branch here depends on whether a call or a return comes, which no predictor knows. */
static ALWAYS_INLINE bool take_events(struct call_census *census, struct census_thread *thread,
				      const struct cst_call_batch *batch, bool is_timed)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		uint64_t instructions = batch->offset.instructions + event->instructions;
		uint64_t wall = is_timed ? cst_call_batch_wall(batch, i) : 0;
		struct function_count *count;
		struct call_start *start;
		bool is_slower;

		if (UNLIKELY(event->kind > CST_CALL_ABANDON))
			continue;
		if (UNLIKELY(event->function >= census->counts.count ||
			     event->depth >= thread->starts.count) &&
		    (!know_function(census, event->function) ||
		     !array_extend_to(&thread->starts, event->depth + 1)))
			return false;
		count = &census->counts.items[event->function];
		start = &thread->starts.items[event->depth];
		count->calls += event->kind == CST_CALL_ENTER;
		is_slower = instructions - start->instructions >= count->instructions;
		if (is_timed)
			is_slower = wall - start->wall + is_slower > count->duration;
		if (UNLIKELY(is_slower &
			     BIT(1 << CST_CALL_LEAVE | 1 << CST_CALL_ABANDON, event->kind)))
			weigh_call(census, batch, i, start);
		*start = (struct call_start){ instructions, wall, event->instructions,
					      batch->source, event->kind };
	}
	return true;
}

int call_census_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct call_census *census = listener;
	struct census_thread *thread;

	if (!array_extend_to(&census->threads, batch->thread->index + 1))
		return error_no_memory(error);
	thread = &census->threads.items[batch->thread->index];
	if (batch->thread->first_wall ? take_events(census, thread, batch, true)
				      : take_events(census, thread, batch, false))
		return 0;
	return error_no_memory(error);
}

static bool count_waiting(struct call_census *census, const struct cst_stacks *stacks, int64_t each)
{
	array_for_each(cpu, &stacks->cpus) {
		for (size_t i = 0; *cpu && i < clock_waiting(&(*cpu)->clock); i++) {
			const struct cst_call_event *event = &(*cpu)->clock.events[i];

			if (event->kind != CST_CALL_ENTER)
				continue;
			if (!know_function(census, event->function))
				return false;
			census->counts.items[event->function].calls += each;
		}
	}
	return true;
}

bool call_census_end_interval(struct call_census *census, const struct cst_stacks *stacks,
			      size_t interval, size_t *size)
{
	if (!count_waiting(census, stacks, 1))
		return false;
	for (size_t i = 0; i < census->counts.count; i++) {
		struct function_history *history = &census->histories.items[i];
		size_t before;

		if (!census->counts.items[i].calls)
			continue;
		before = history->calls.written.count;
		archive_number(&history->calls, interval - history->last_interval);
		archive_number(&history->calls, census->counts.items[i].calls);
		if (history->calls.has_failed)
			return false;
		history->last_interval = interval;
		census->counts.items[i].calls = 0;
		*size += history->calls.written.count - before;
	}
	/* They are counted again when they are delivered. */
	return count_waiting(census, stacks, -1);
}

void call_census_release(struct call_census *census)
{
	array_for_each(history, &census->histories)
		array_free(&history->calls.written);
	array_for_each(thread, &census->threads)
		array_free(&thread->starts);
	array_free(&census->counts);
	array_free(&census->histories);
	array_free(&census->threads);
}
