/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/clock.h"

#include <cstrace/process.h>

/* The first stays in the processor's cache; the second is more than lies between sync points. */
enum { BATCH_EVENTS = 512, MAX_WAITING_EVENTS = 1 << 17 };

void call_sink_fail(struct call_sink *sink)
{
	(void)error_no_memory(&sink->error);
	sink->has_failed = true;
}

static bool resize(struct clock *clock, size_t capacity)
{
	size_t count = clock_waiting(clock);
	struct cst_event_time *times = reallocarray(clock->times, capacity, sizeof(*times));
	struct cst_call_event *events;

	if (!times)
		return false;
	clock->times = times;
	events = reallocarray(clock->events, capacity, sizeof(*events));
	if (!events)
		return false;
	clock->events = events;
	clock->next = events + count;
	clock->limit = events + capacity;
	clock->capacity = capacity;
	return true;
}

bool clock_init(struct clock *clock, struct call_sink *sink)
{
	*clock = (struct clock){ .sink = sink };
	return resize(clock, BATCH_EVENTS);
}

bool clock_reserve(struct clock *clock, size_t count)
{
	size_t capacity = clock->capacity;

	while (capacity < count)
		capacity *= 2;
	return count <= MAX_WAITING_EVENTS && resize(clock, capacity);
}

void clock_release(struct clock *clock)
{
	free(clock->events);
	free(clock->times);
	array_free(&clock->handovers);
	array_free(&clock->notes);
}

static void deliver_batch(struct clock *clock, size_t first, size_t end)
{
	struct call_sink *sink = clock->sink;
	struct cst_thread *thread = clock->thread;
	struct cst_call_batch batch = { thread, clock->events + first, end - first, NULL,
					{ 0 },	clock->source };
	struct cst_cost reached;

	if (first == end)
		return;
	batch.offset = cst_cost_less(thread->cost, clock->delivered);
	if (clock_is_timed(clock))
		batch.times = clock->times + first;
	for (size_t i = 0;
	     batch.times && clock->time.is_traced && !thread->first_wall && i < batch.count; i++)
		thread->first_wall = batch.times[i].wall;
	if (sink->listen && !sink->has_failed)
		sink->has_failed = sink->listen(sink->listener, &batch, &sink->error) < 0;
	reached = cst_call_batch_cost(&batch, batch.count - 1);
	thread->cost = reached;
	thread->wall = cst_call_batch_wall(&batch, batch.count - 1);
	clock->delivered = cst_cost_less(reached, batch.offset);
}

static size_t less_or_zero(size_t value, size_t amount)
{
	return value - MIN(value, amount);
}

static void drop_events(struct clock *clock, size_t count, size_t handovers)
{
	size_t left = clock_waiting(clock) - count;

	memmove(clock->events, clock->events + count, left * sizeof(*clock->events));
	memmove(clock->times, clock->times + count, left * sizeof(*clock->times));
	clock->next = clock->events + left;
	clock->past_events += count;
	clock->time.stamped = less_or_zero(clock->time.stamped, count);
	clock->cycles.stamped = less_or_zero(clock->cycles.stamped, count);
	clock->break_event = less_or_zero(clock->break_event, count);
	clock->handovers.count -= handovers;
	array_for_each(handover, &clock->handovers)
		*handover = (struct handover){ handover[handovers].at - count,
					       handover[handovers].thread };
}

/* Gives the events before @end that still lack a value the last one known. */
static void hold_still(struct clock *clock, size_t end)
{
	uint64_t instructions = clock->events[end - 1].instructions;

	if (clock_is_timed(clock)) {
		for (size_t i = clock->cycles.stamped; i < end; i++)
			clock->times[i].cycles = clock->cycles.value;
		for (size_t i = clock->time.stamped; i < end; i++) {
			clock->times[i].time = clock->time.value;
			clock->times[i].wall = clock->wall;
		}
	}
	clock->cycles.instructions = MAX(clock->cycles.instructions, instructions);
	if (clock->time.instructions < instructions) {
		/* Their time is lost, and must not go to the code that follows. */
		clock->time.instructions = instructions;
		clock->is_broken = true;
	}
}

static void deliver_to(struct clock *clock, size_t end)
{
	size_t first = 0, handovers = 0;

	if (!end)
		return;
	hold_still(clock, end);
	array_for_each(handover, &clock->handovers) {
		if (handover->at > end)
			break;
		deliver_batch(clock, first, handover->at);
		first = handover->at;
		clock->thread = handover->thread;
		handovers++;
	}
	deliver_batch(clock, first, end);
	drop_events(clock, end, handovers);
}

static size_t ready(const struct clock *clock)
{
	size_t count = clock->time.is_traced ? clock->time.stamped : clock_waiting(clock);

	return clock->cycles.is_traced ? MIN(count, clock->cycles.stamped) : count;
}

void clock_deliver_known(struct clock *clock)
{
	deliver_to(clock, ready(clock));
}

void clock_deliver(struct clock *clock)
{
	/* Waiting for half keeps the cost of moving the rest down in proportion. */
	if (2 * ready(clock) >= clock_waiting(clock))
		clock_deliver_known(clock);
}

void clock_flush(struct clock *clock)
{
	deliver_to(clock, clock_waiting(clock));
}

void clock_flush_thread(struct clock *clock, const struct cst_thread *thread)
{
	const struct cst_thread *owner = clock->thread;
	size_t end = 0;

	array_for_each(handover, &clock->handovers) {
		if (owner == thread)
			end = handover->at;
		owner = handover->thread;
	}
	deliver_to(clock, owner == thread ? clock_waiting(clock) : end);
}

void clock_set(struct clock *clock, uint64_t wall)
{
	clock_flush(clock);
	clock->wall = wall;
}

void clock_make_room(struct clock *clock)
{
	clock_deliver(clock);
	if (clock->next == clock->limit &&
	    (clock->capacity >= MAX_WAITING_EVENTS || !resize(clock, 2 * clock->capacity)))
		clock_flush(clock);
}

void clock_note(struct clock *clock, cst_position position, bool is_call)
{
	struct call_note note = { clock->past_events + clock_waiting(clock) - 1, position,
				  is_call ? ++clock->sink->watched_calls : 0,
				  clock->cycles.value - clock->early_cycles };

	if (!array_append(&clock->notes, note))
		call_sink_fail(clock->sink);
}

void clock_hand_over(struct clock *clock, struct cst_thread *thread)
{
	if (clock_waiting(clock) &&
	    array_append(&clock->handovers, (struct handover){ clock_waiting(clock), thread }))
		return;
	clock_flush(clock);
	clock->thread = thread;
}

/* @instructions' worth of an amount, which rounding must not exceed. */
static uint64_t share(double rate, uint64_t instructions, uint64_t amount)
{
	double part = rate * (double)(int64_t)instructions + 0.5;

	return part < (double)amount ? (uint64_t)part : amount;
}

static void advance(struct clock *clock, struct clock_axis *axis, uint64_t amount)
{
	axis->is_traced = true;
	axis->stamped = clock_waiting(clock);
	axis->instructions = clock->instructions;
	axis->value += amount;
}

void clock_cycles(struct clock *clock, uint64_t count)
{
	struct clock_axis *axis = &clock->cycles;
	uint64_t cycles = count >= clock->early_cycles ? count - clock->early_cycles : count;
	uint64_t instructions = clock->instructions - axis->instructions;
	double rate = instructions ? (double)cycles / (double)instructions : 0;

	for (size_t i = axis->stamped; i < clock_waiting(clock); i++) {
		uint64_t ran = clock->events[i].instructions - axis->instructions;

		clock->times[i].cycles = axis->value + share(rate, ran, cycles);
	}
	advance(clock, axis, cycles);
	clock->early_cycles = 0;
	clock->sink->has_cycles = true;
}

/* The part of the next count that has passed by now. */
static void clock_cycles_so_far(struct clock *clock, uint64_t cycles)
{
	/* With no code since the last reading, they passed outside the trace. */
	clock_cycles(clock, clock->instructions == clock->cycles.instructions ? 0 : cycles);
	clock->early_cycles = cycles;
}

/* How much of @elapsed the traced code used. Across a break, its usual pace has to tell. */
static uint64_t time_in_trace(struct clock *clock, uint64_t elapsed, uint64_t instructions)
{
	if (!instructions)
		return 0;
	if (!clock->is_broken) {
		clock->steady_time += elapsed;
		clock->steady_instructions += instructions;
		return elapsed;
	}
	if (!clock->steady_instructions)
		return elapsed;
	return share((double)clock->steady_time / (double)clock->steady_instructions, instructions,
		     elapsed);
}

/* The recorder's own pauses are no function's time. */
static uint64_t time_unpaused(struct clock *clock, uint64_t start, uint64_t elapsed)
{
	struct call_sink *sink = clock->sink;
	struct cst_pause next = { UINT64_MAX, UINT64_MAX };
	uint64_t paused;

	if (LIKELY(start >= sink->unpaused.begin && start + elapsed <= sink->unpaused.end))
		return elapsed;
	cst_capture_next_pause(sink->capture, start, &next);
	sink->unpaused = (struct cst_pause){ start, next.begin };
	paused = cst_capture_paused(sink->capture, start, start + elapsed);
	if (paused && !clock->is_broken)
		clock_break(clock);
	return elapsed - paused;
}

void clock_timestamp(struct clock *clock, uint64_t time)
{
	struct clock_axis *axis = &clock->time;
	uint64_t instructions = clock->instructions - axis->instructions;
	uint64_t start = axis->is_traced ? clock->wall : time, elapsed = time - MIN(time, start);
	uint64_t used = axis->is_traced ? time_in_trace(clock, time_unpaused(clock, start, elapsed),
							instructions)
					: 0;
	size_t after_break = clock->is_broken ? clock->break_event : SIZE_MAX;
	double rate = instructions && axis->stamped < clock_waiting(clock)
			      ? (double)used / (double)instructions
			      : 0;

	for (size_t i = axis->stamped; i < clock_waiting(clock); i++) {
		uint64_t part =
			share(rate, clock->events[i].instructions - axis->instructions, used);

		clock->times[i].time = axis->value + part;
		clock->times[i].wall = start + part + (i >= after_break ? elapsed - used : 0);
	}
	advance(clock, axis, used);
	clock->wall = start + elapsed;
	clock->is_broken = false;
	clock->sink->has_time = true;
}

void clock_take_record(struct clock *clock, const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CYCLES) {
		clock_cycles(clock, record->value == CST_CYCLES_UNKNOWN ? 0 : record->value);
		return;
	}
	if (record->flags & CST_TIMESTAMP_HAS_CYCLES)
		clock_cycles_so_far(clock, record->block);
	clock_timestamp(clock, trace_clock_time(&clock->sink->trace_clock, record->value));
}

void clock_break(struct clock *clock)
{
	clock->is_broken = true;
	clock->break_event = clock_waiting(clock);
}
