/* SPDX-License-Identifier: Apache-2.0 */
/* The threads of the process that gdb stands in, and their registers. */
#include <inttypes.h>

#include "cli/gdb/escape.h"
#include "cli/gdb/server.h"

static const frame_array *stack_of(struct gdb_server *server, uint32_t thread,
				   struct cst_error **error)
{
	return playback_backtrace(&server->playback, &server->playback.now, thread, error);
}

/* Returns 1, 0 or -1. Without a clock there is no telling, and the thread stays. */
static int has_exited(struct gdb_server *server, uint32_t thread, struct cst_error **error)
{
	struct playback *playback = &server->playback;
	uint64_t end = 0, time;
	int result;

	for (size_t i = 0; i < server->recorded_count; i++)
		if ((uint32_t)server->recorded[i].tid == thread)
			end = MAX(end, server->recorded[i].last_time);
	if (!end || end == CST_TIME_END || !cst_capture_has_clock(playback->capture))
		return 0;
	result = playback_time(playback, &playback->now, BACKWARDS, &time, error);
	return result <= 0 ? result : end < time;
}

/* Returns 1, 0 or -1. After an oops, what the other CPUs were running matters too. */
static int is_listed(struct gdb_server *server, const struct cst_thread *thread,
		     struct cst_error **error)
{
	struct playback *playback = &server->playback;
	uint32_t number = thread_number(thread->tid, thread->source);
	bool is_neighbour = thread->pid != playback->now.runner.pid;
	const frame_array *stack;
	int result;

	if (number == playback->now.runner.thread)
		return cst_stacks_thread_on(playback->stacks, playback->now.source) == thread;
	if (is_neighbour && cst_stacks_thread_on(playback->stacks, thread->source) != thread)
		return 0;
	stack = stack_of(server, number, error);
	if (!stack)
		return -1;
	if (!stack->count || !stack->items->pc || playback_thread(playback, number) != thread ||
	    (is_neighbour && !BIT(stack->items->pc, 63)))
		return 0;
	result = has_exited(server, number, error);
	return result < 0 ? -1 : !result;
}

int write_threads(struct gdb_server *server, FILE *out, struct cst_error **error)
{
	struct playback *playback = &server->playback;
	const struct cst_thread *thread;

	if (playback_seek_stacks(playback, playback->now.position, error) < 0)
		return -1;
	fputs("<threads>", out);
	for (size_t i = 0; (thread = cst_stacks_thread(playback->stacks, i)); i++) {
		int result = is_listed(server, thread, error);

		if (result < 0)
			return -1;
		if (!result)
			continue;
		fprintf(out, "<thread id=\"%" PRIx32 "\" name=\"",
			thread_number(thread->tid, thread->source));
		xml_write_name(out, thread->name ?: "");
		fputs("\"/>", out);
	}
	fputs("</threads>", out);
	return 0;
}

/* Other threads run on until the kernel stops them, and then the core no longer fits the trace. */
static const struct core_thread *real_thread(const struct gdb_server *server, uint32_t thread,
					     uint64_t pc)
{
	if (!server_has_real_state(server) || server->core.is_64bit != server->is_64bit)
		return NULL;
	if (thread == server->playback.crash.runner.thread)
		return server->core.threads.items;
	array_for_each(real, &server->core.threads)
		if (real->tid == thread && real->pc - pc <= 4)
			return real;
	return NULL;
}

int server_registers(struct gdb_server *server, uint32_t thread, struct register_values *values,
		     struct cst_error **error)
{
	const frame_array *stack = stack_of(server, thread, error);

	if (!stack || !stack->count)
		return stack ? 0 : -1;
	*values = (struct register_values){ server->is_64bit, stack->items->pc,
					    .real = real_thread(server, thread, stack->items->pc) };
	if (!frame_records_start(server, thread, &values->frame))
		return error_no_memory(error);
	if (values->real)
		values->pc = values->real->pc;
	return 1;
}

int answer_registers(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		     struct cst_error **error)
{
	struct register_values values;
	int result = server_registers(
		server, server->read_thread ?: server->playback.now.runner.thread, &values, error);

	if (result <= 0)
		return result ?: refuse_packet(reply);
	registers_write_all(reply, &values);
	return 0;
}

int answer_thread_choice(struct gdb_server *server, const char *text, FILE *reply,
			 UNUSED struct cst_error **error)
{
	bool is_for_runs = packet_take(&text, "c");

	if ((!is_for_runs && !packet_take(&text, "g")) ||
	    !packet_take_thread(&text, is_for_runs ? &server->run_thread : &server->read_thread))
		return refuse_packet(reply);
	fputs("OK", reply);
	return 0;
}

int answer_thread_alive(struct gdb_server *server, const char *text, FILE *reply,
			struct cst_error **error)
{
	const struct cst_thread *thread;
	uint32_t number;
	int result;

	if (playback_seek_stacks(&server->playback, server->playback.now.position, error) < 0)
		return -1;
	thread = packet_take_thread(&text, &number) ? playback_thread(&server->playback, number)
						    : NULL;
	result = thread ? is_listed(server, thread, error) : 0;
	fputs(result > 0 ? "OK" : "E01", reply);
	return MIN(result, 0);
}

int answer_current_thread(struct gdb_server *server, UNUSED const char *text, FILE *reply,
			  UNUSED struct cst_error **error)
{
	fprintf(reply, "QC%" PRIx32, server->playback.now.runner.thread);
	return 0;
}
