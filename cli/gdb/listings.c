/* SPDX-License-Identifier: Apache-2.0 */
/* What the shortcuts print. */
#include <inttypes.h>

#include "cli/gdb/escape.h"
#include "cli/gdb/server.h"

enum { NANOSECONDS = 1000000000, DEEPEST_INDENT = 30 };

struct listed_call {
	struct moment moment; /* of the instruction that makes it */
	struct playback_frame callee;
};

typedef ARRAY(struct listed_call) call_list;

int write_time(struct playback *playback, const struct moment *moment, const char *prefix,
	       FILE *out, struct cst_error **error)
{
	uint64_t time;
	int result = playback_time(playback, moment, BACKWARDS, &time, error);

	if (result > 0 && cst_capture_has_clock(playback->capture))
		fprintf(out, "%s%" PRIu64 ".%09" PRIu64, prefix, time / NANOSECONDS,
			time % NANOSECONDS);
	else if (result > 0)
		fprintf(out, "%s%" PRIu64, prefix, time);
	return MIN(result, 0);
}

static void write_function(const struct playback_frame *frame, FILE *out)
{
	cleanup_free char *label =
		frame->function ? cst_function_label(frame->function, CST_NAME_SHORT) : NULL;

	write_printable(out, label ?: "??");
}

static uint32_t chosen_thread(const struct gdb_server *server)
{
	return server->read_thread ?: server->playback.now.runner.thread;
}

int write_backtrace(struct gdb_server *server, FILE *out, struct cst_error **error)
{
	struct playback *playback = &server->playback;
	const frame_array *stack =
		playback_backtrace(playback, &playback->now, chosen_thread(server), error);

	for (size_t i = 0; stack && i < stack->count; i++) {
		const struct playback_frame *frame = &stack->items[i];

		fprintf(out, "#%-2zu ", i);
		if (frame->pc)
			fprintf(out, "0x%" PRIx64 " in ", frame->pc);
		write_function(frame, out);
		fputs(frame->made_tail_call ? " (made a tail call)\n" : "\n", out);
	}
	return stack ? 0 : -1;
}

static int test_call(UNUSED void *context, const struct found_record *sighting,
		     UNUSED struct cst_error **error)
{
	const unsigned int taken_call = CST_RANGE_CALL | CST_RANGE_TAKEN;

	if (!sighting->is_in_scope || !(sighting->record.flags & CST_RANGE_CALL))
		return VERDICT_NEVER;
	return (sighting->record.flags & taken_call) == taken_call ? VERDICT_MATCH : VERDICT_NO;
}

/* Adds up to @count calls, the nearest first. The present range ends in one that is yet to come. */
static int find_calls(struct gdb_server *server, enum direction direction, uint64_t count,
		      call_list *calls, struct cst_error **error)
{
	struct playback *playback = &server->playback;
	struct record_search search =
		playback_search(playback, playback->now.position, direction,
				(struct thread_scope){ .thread = chosen_thread(server) });
	struct found_record found;
	int result = 0;

	search.kinds = 1 << CST_RECORD_RANGE;
	search.test = test_call;
	search.can_be_interrupted = true;
	while (count-- &&
	       (result = scanner_find(&playback->scanner, &search, &found, error)) == SCAN_FOUND) {
		if (!array_append(calls,
				  (struct listed_call){ .moment = playback_moment_of(
								playback, &found, BACKWARDS) }))
			return error_no_memory(error);
		*(direction == FORWARDS ? &search.begin : &search.end) =
			position_past(found.position, direction);
	}
	return MIN(result, 0);
}

/* Steps in as `step` does, which passes through a stub to the function behind it. */
static int find_callee(struct gdb_server *server, struct listed_call *call,
		       struct cst_error **error)
{
	struct playback *playback = &server->playback;
	struct motion motion = { .playback = playback };
	struct moment now = playback->now;
	const frame_array *stack = NULL;

	playback->now = call->moment;
	if (motion_step(&motion, FORWARDS, call->moment.runner.thread, MANNER_ENTER, error) == 0)
		stack = playback_backtrace(playback, &playback->now, call->moment.runner.thread,
					   error);
	if (stack)
		call->callee = stack->items[0];
	if (motion.reason != STOP_ARRIVED)
		call->callee.function = NULL;
	playback->now = now;
	return stack ? 0 : -1;
}

static int write_calls(struct gdb_server *server, call_list *calls, size_t earlier, FILE *out,
		       struct cst_error **error)
{
	uint32_t least_depth = UINT32_MAX;

	array_for_each(call, calls) {
		if (find_callee(server, call, error) < 0)
			return -1;
		least_depth = MIN(least_depth, call->callee.depth);
	}
	for (size_t i = 0; i <= calls->count; i++) {
		if (i == earlier)
			fputs("=> here\n", out);
		if (i == calls->count)
			break;
		if (write_time(&server->playback, &calls->items[i].moment, "   ", out, error) < 0)
			return -1;
		fprintf(out, "   %*s",
			2 * (int)MIN(calls->items[i].callee.depth - least_depth, DEEPEST_INDENT),
			"");
		write_function(&calls->items[i].callee, out);
		fputc('\n', out);
	}
	return 0;
}

static int compare_calls(const void *a, const void *b)
{
	return COMPARE(((const struct listed_call *)a)->moment.position,
		       ((const struct listed_call *)b)->moment.position);
}

int write_nearby_calls(struct gdb_server *server, uint64_t count, FILE *out,
		       struct cst_error **error)
{
	call_list calls = { 0 };
	int result = find_calls(server, BACKWARDS, count, &calls, error);
	size_t earlier = calls.count;

	array_sort(&calls, compare_calls);
	result = result ?: find_calls(server, FORWARDS, count, &calls, error)
				?: write_calls(server, &calls, earlier, out, error);
	array_free(&calls);
	return result;
}

void write_processes(const struct gdb_server *server, FILE *out)
{
	for (size_t i = 0; i < server->recorded_count; i++) {
		const struct cst_recorded_thread *thread = &server->recorded[i];

		if (thread->pid != thread->tid)
			continue;
		fprintf(out, "%c %-8" PRId32,
			thread->pid == server->playback.now.runner.pid ? '*' : ' ', thread->pid);
		write_printable(out, thread->name);
		fputc('\n', out);
	}
}
