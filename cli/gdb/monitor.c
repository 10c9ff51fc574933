/* SPDX-License-Identifier: Apache-2.0 */
/* The shortcuts, which any client reaches with `monitor`. extension.py calls them `cstrace`. */
#include <inttypes.h>

#include "cli/gdb/escape.h"
#include "cli/gdb/server.h"
#include "common/util/text.h"

DEFINE_CLEANUP(struct cst_function_set *, cst_function_set_free)

enum { DEFAULT_CALLS = 10, MOST_CALLS = 10000 };

typedef int shortcut(struct gdb_server *server, char *argument, FILE *out,
		     struct cst_error **error);

static int go_to_instruction(struct gdb_server *server, cst_position from, enum direction direction,
			     struct thread_scope scope, struct cst_error **error)
{
	struct playback *playback = &server->playback;
	struct moment moment;
	int result = playback_find_instruction(
		playback, playback_search(playback, from, direction, scope), &moment, error);

	if (result == 0)
		return error_set(error, CST_ERROR_EMPTY,
				 "the trace shows nothing of the process there");
	return result < 0 ? -1 : server_jump(server, &moment, error);
}

static int go_to_start(struct gdb_server *server, UNUSED char *argument, UNUSED FILE *out,
		       struct cst_error **error)
{
	return go_to_instruction(server, 0, FORWARDS, playback_process(&server->playback), error);
}

static int go_to_end(struct gdb_server *server, UNUSED char *argument, UNUSED FILE *out,
		     struct cst_error **error)
{
	return go_to_instruction(server, cst_index_end(server->playback.index), BACKWARDS,
				 playback_process(&server->playback), error);
}

void write_crash(const struct playback *playback, FILE *out)
{
	struct cst_crash crash;

	if (!cst_capture_crash(playback->capture, &crash) || playback->is_oops)
		fputs(playback->is_oops ? "The kernel's oops is here"
					: "No signal was recorded, but this fault never returned",
		      out);
	else if (crash.name)
		fprintf(out, "The program died here of %s", crash.name);
	else
		fprintf(out, "The program died here of signal %d", crash.signal);
	if (playback->fatal_exception)
		fprintf(out, " (%s)", playback->fatal_exception);
	if (crash.has_address)
		fprintf(out, ", on an access to 0x%" PRIx64, crash.address);
	fputs(".\n", out);
}

static int go_to_crash(struct gdb_server *server, UNUSED char *argument, FILE *out,
		       struct cst_error **error)
{
	if (!server->playback.has_crash)
		return error_set(error, CST_ERROR_EMPTY, "the trace shows no crash");
	write_crash(&server->playback, out);
	return server_jump(server, &server->playback.crash, error);
}

static int say_where(struct gdb_server *server, UNUSED char *argument, FILE *out,
		     struct cst_error **error)
{
	struct playback *playback = &server->playback;

	if (playback_is_at_crash(playback))
		write_crash(playback, out);
	fprintf(out, "Thread %" PRIu32 " is on %s", playback->now.runner.thread,
		cst_capture_source(playback->capture, playback->now.source)->name);
	if (write_time(playback, &playback->now, " at ", out, error) < 0)
		return -1;
	fputs(".\n", out);
	return 0;
}

static int go_to_time(struct gdb_server *server, char *argument, FILE *out,
		      struct cst_error **error)
{
	struct playback *playback = &server->playback;
	bool has_clock = cst_capture_has_clock(playback->capture);
	cst_position position = 0;
	uint64_t time;

	if (!cst_capture_has_timestamps(playback->capture))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the trace has no timestamps");
	if (*argument && !(has_clock ? text_to_duration : text_to_number)(argument, &time))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "give the time in %s",
				 has_clock ? "seconds, such as 12.5" : "whole ticks");
	if (*argument &&
	    (playback_find_time(playback, time, &position, error) < 0 ||
	     go_to_instruction(server, position, FORWARDS, playback_process(playback), error) < 0))
		return -1;
	return say_where(server, argument, out, error);
}

/* Cuts the number off the end of @argument, since a C++ name can hold spaces. */
static uint64_t take_call_number(char *argument)
{
	char *word = strrchr(argument, ' ');
	uint64_t number = 0;

	if (!word)
		return 0;
	*word++ = '\0';
	if (strcmp(word, "last") == 0 || strcmp(word, "slowest") == 0)
		return *word == 'l' ? CST_LAST_CALL : CST_SLOWEST_CALL;
	return text_to_number(word, &number) && number < CST_SLOWEST_CALL ? number : 0;
}

int server_go_to_call(struct gdb_server *server, const struct cst_function_set *functions,
		      uint64_t number, FILE *out, struct cst_error **error)
{
	struct cst_index *index = server->playback.index;
	uint64_t count = cst_index_count_calls(index, functions);
	const struct cst_call *call;

	if (!count || (number > count && number < CST_SLOWEST_CALL))
		return error_set(error, CST_ERROR_EMPTY, "the trace shows %" PRIu64 " such calls",
				 count);
	if (!(call = cst_index_find_call(index, functions, number, error)))
		return -1;
	if (out)
		fprintf(out, "Call %" PRIu64 " of %" PRIu64 " runs %" PRIu64 " instructions%s.\n",
			call->number, count, call->cost.instructions,
			call->has_returned ? "" : ", and does not return within the trace");
	return go_to_instruction(server, call->begin, FORWARDS,
				 (struct thread_scope){ .is_everything = true }, error);
}

static int go_to_call(struct gdb_server *server, char *argument, FILE *out,
		      struct cst_error **error)
{
	uint64_t number = take_call_number(argument);
	CLEANUP(cst_function_set_free) struct cst_function_set *functions = NULL;

	if (!number)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "give a function, and then a number from 1, last or slowest");
	functions = cst_function_set_new(server->playback.capture, argument, error);
	return functions ? server_go_to_call(server, functions, number, out, error) : -1;
}

static int list_calls(struct gdb_server *server, char *argument, FILE *out,
		      struct cst_error **error)
{
	uint64_t count = DEFAULT_CALLS;

	if (*argument && (!text_to_number(argument, &count) || count > MOST_CALLS))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "give a count of at most %d",
				 MOST_CALLS);
	return write_nearby_calls(server, count, out, error);
}

static int list_stack(struct gdb_server *server, UNUSED char *argument, FILE *out,
		      struct cst_error **error)
{
	return write_backtrace(server, out, error);
}

static int go_to_process(struct gdb_server *server, char *argument, FILE *out,
			 struct cst_error **error)
{
	struct playback *playback = &server->playback;
	struct thread_scope scope = { 0 };
	struct moment moment;
	uint64_t pid;
	int result;

	if (!*argument)
		return write_processes(server, out), 0;
	if (!text_to_number(argument, &pid) || pid > INT32_MAX)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "give the ID of a process");
	scope.pid = (int32_t)pid;
	result = playback_find_instruction(
		playback, playback_search(playback, playback->now.position + 1, BACKWARDS, scope),
		&moment, error);
	if (result)
		return result < 0 ? -1 : server_jump(server, &moment, error);
	return go_to_instruction(server, playback->now.position, FORWARDS, scope, error);
}

static const struct {
	const char *name, *arguments;
	shortcut *run;
	const char *summary;
} shortcuts[] = {
	{ "start", "", go_to_start, "Go to the process's first instruction" },
	{ "end", "", go_to_end, "Go to its last" },
	{ "crash", "", go_to_crash, "Go to the crash" },
	{ "time", "TIME", go_to_time, "Go to a time, as 'cstrace decode' shows it" },
	{ "call", "FUNCTION N|last|slowest", go_to_call, "Go to the start of a call" },
	{ "calls", "[COUNT]", list_calls, "List this thread's calls before and after this point" },
	{ "process", "[PID]", go_to_process, "List the processes, or go to another" },
	{ "now", "", say_where, "Give the thread, CPU and time of this point" },
	{ "stack", "", list_stack, "List the stack, for a client without the extension" },
};

static int run_shortcut(struct gdb_server *server, char *line, FILE *out, struct cst_error **error)
{
	char *argument = line + strspn(line, " "), *name = strsep(&argument, " ");

	argument = argument ? argument + strspn(argument, " ") : name + strlen(name);
	for (size_t i = 0; i < COUNT_OF(shortcuts); i++)
		if (strcmp(name, shortcuts[i].name) == 0)
			return shortcuts[i].run(server, argument, out, error);
	if (*name && strcmp(name, "help") != 0)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "'%s' is no shortcut; 'help' lists them", name);
	for (size_t i = 0; i < COUNT_OF(shortcuts); i++)
		fprintf(out, "%-8s%-25s%s\n", shortcuts[i].name, shortcuts[i].arguments,
			shortcuts[i].summary);
	return 0;
}

static void write_error(const struct cst_error *error, FILE *out)
{
	fputs("cstrace: ", out);
	write_printable(out, cst_error_message(error));
	fputs(cst_error_hint(error) ? "; " : "", out);
	write_printable(out, cst_error_hint(error) ?: "");
	fputc('\n', out);
}

/* A shortcut that fails is the user's to correct, and the server goes on. */
int answer_monitor(struct gdb_server *server, const char *text, FILE *reply,
		   struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;
	cleanup_free char *line = packet_decode_text(text);
	cleanup_free char *output = NULL;
	size_t size;
	FILE *out;

	if (!line)
		return refuse_packet(reply);
	out = open_memstream(&output, &size);
	if (out && run_shortcut(server, line, out, &cause) < 0)
		write_error(cause, out);
	if (!out || fclose(out) != 0)
		return error_no_memory(error);
	connection_print(server->connection, output, size);
	fputs("OK", reply);
	return 0;
}
