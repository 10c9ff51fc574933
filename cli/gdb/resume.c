/* SPDX-License-Identifier: Apache-2.0 */
/* The packets that move, and the replies that say where the move stopped. */
#include <inttypes.h>

#include "cli/gdb/escape.h"
#include "cli/gdb/server.h"

enum { GDB_NO_SIGNAL = 0, GDB_SIGINT = 2, GDB_SIGTRAP = 5 };

struct move {
	enum direction direction;
	bool is_step;
	uint32_t thread; /* 0 runs them all */
	uint64_t range_start, range_end; /* a step repeats while it stays between these */
};

/* gdb has its own numbers. Those that are left out get a stop that names no signal. */
static int crash_signal(const struct playback *playback)
{
	static const uint8_t from_linux[] = {
		[1] = 1,   [3] = 3,   [4] = 4,	 [6] = 6,   [7] = 10,  [8] = 8,	 [9] = 9,
		[11] = 11, [13] = 13, [15] = 15, [24] = 24, [25] = 25, [31] = 12
	};
	struct cst_crash crash;

	return cst_capture_crash(playback->capture, &crash) &&
			       (size_t)crash.signal < COUNT_OF(from_linux)
		       ? from_linux[crash.signal]
		       : GDB_NO_SIGNAL;
}

static int write_stop(struct gdb_server *server, int signal, const char *cause, FILE *reply,
		      struct cst_error **error)
{
	struct register_values values;

	if (server_registers(server, server->stop_thread, &values, error) <= 0)
		return -1;
	server->read_thread = server->stop_thread;
	fprintf(reply, "T%02xthread:%" PRIx32 ";%s", signal, server->stop_thread, cause);
	registers_write_known(reply, &values);
	return 0;
}

static void write_gap(const struct motion *motion, FILE *out)
{
	const struct cst_gap *gap = &motion->gap;

	fprintf(out, "%s a gap (%s)",
		motion->reason == STOP_GAP	? "Stopped at"
		: motion->direction == FORWARDS ? "The trace ends with"
						: "The trace starts with",
		cst_gap_reason_name(gap->reason));
	if (gap->has_address)
		fprintf(out, " at 0x%" PRIx64, gap->address);
	if (gap->image) {
		fputs(" in ", out);
		write_printable(out, cst_image_name(gap->image));
	}
	fprintf(out, "%s%s.%s\n", gap->detail ? ": " : "", gap->detail ?: "",
		motion->reason == STOP_GAP ? " The next command crosses it." : "");
}

static int explain_stop(struct gdb_server *server, struct cst_error **error)
{
	const struct motion *motion = &server->motion;
	cleanup_free char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out && motion->reason == STOP_CRASH)
		write_crash(&server->playback, out);
	else if (out && motion->has_gap)
		write_gap(motion, out);
	else if (out && motion->reason == STOP_EDGE)
		fprintf(out, "Reached the %s of the trace%s.\n",
			motion->direction == FORWARDS ? "end" : "start",
			server->ran_one_thread ? " of this thread" : "");
	if (!out || fclose(out) != 0)
		return error_no_memory(error);
	connection_print(server->connection, text, size);
	return 0;
}

/* gdb 13 hangs at its next command if the history ends while it steps off a breakpoint. */
static int report_edge_of_step(struct gdb_server *server, FILE *reply, struct cst_error **error)
{
	static const char text[] = "No more reverse-execution history.\n";

	connection_print(server->connection, text, strlen(text));
	return write_stop(server, GDB_NO_SIGNAL, "", reply, error);
}

static int report_stop(struct gdb_server *server, FILE *reply, struct cst_error **error)
{
	const struct motion *motion = &server->motion;

	if (explain_stop(server, error) < 0)
		return -1;
	switch (motion->reason) {
	case STOP_BREAKPOINT:
		return write_stop(server, GDB_SIGTRAP, server->knows_swbreak ? "swbreak:;" : "",
				  reply, error);
	case STOP_EDGE:
		if (server->was_step)
			return report_edge_of_step(server, reply, error);
		return write_stop(server, GDB_SIGTRAP,
				  motion->direction == FORWARDS ? "replaylog:end;"
								: "replaylog:begin;",
				  reply, error);
	case STOP_GAP:
		return write_stop(server, GDB_NO_SIGNAL, "", reply, error);
	case STOP_CRASH:
		return write_stop(server, crash_signal(&server->playback), "", reply, error);
	case STOP_INTERRUPTED:
		return write_stop(server, GDB_SIGINT, "", reply, error);
	default:
		return write_stop(server, GDB_SIGTRAP, "", reply, error);
	}
}

static int step(struct gdb_server *server, const struct move *move, struct cst_error **error)
{
	struct motion *motion = &server->motion;
	const struct moment *now = &server->playback.now;
	uint32_t steps = 0;

	server->stepped_off = *now;
	server->has_stepped_off =
		motion->reason == STOP_BREAKPOINT && !motion_has_breakpoint(motion, now->pc);
	do {
		if (motion_step(motion, move->direction, move->thread, server->manner, error) < 0)
			return -1;
		if (++steps % (1 << 12) == 0 && connection_is_interrupted(server->connection))
			motion->reason = STOP_INTERRUPTED;
	} while (motion->reason == STOP_ARRIVED && now->pc >= move->range_start &&
		 now->pc < move->range_end && !motion_has_breakpoint(motion, now->pc));
	return 0;
}

static int run(struct gdb_server *server, const struct move *move, struct cst_error **error)
{
	struct motion *motion = &server->motion;
	struct thread_scope scope = { server->playback.now.runner.pid, .thread = move->thread };
	int result = 0;

	if (server->has_stepped_off && !move->thread && motion->reason == STOP_ARRIVED &&
	    motion->direction == move->direction)
		result = motion_catch_up(motion, &server->stepped_off, error);
	server->has_stepped_off = false;
	return result ? MIN(result, 0) : motion_run(motion, move->direction, scope, NULL, error);
}

static bool libraries_are_stale(const struct gdb_server *server)
{
	return server->told_names && server->told_names != server->code.names_version;
}

static bool stands_in_a64(const struct gdb_server *server)
{
	return server->playback.now.isa == CST_ISA_A64;
}

/* gdb can take on other registers only while it is stopped. */
static int report_new_width(struct gdb_server *server, FILE *reply, struct cst_error **error)
{
	const char *text = stands_in_a64(server) ? "Stopped where the trace enters 64-bit code.\n"
						 : "Stopped where the trace enters 32-bit code.\n";

	connection_print(server->connection, text, strlen(text));
	return write_stop(server, GDB_NO_SIGNAL, "", reply, error);
}

static int make_move(struct gdb_server *server, const struct move *move, struct cst_error **error)
{
	const frame_array *stack;

	do {
		if ((move->is_step ? step : run)(server, move, error) < 0 ||
		    code_view_follow(&server->code, &server->playback, error) < 0)
			return -1;
	} while (server->motion.reason == STOP_NEW_CODE && !libraries_are_stale(server));
	/* A thread that could not move is still the one that gdb is waiting for. */
	server->stop_thread = move->thread ?: server->playback.now.runner.thread;
	stack = playback_backtrace(&server->playback, &server->playback.now, server->stop_thread,
				   error);
	if (stack && !stack->count)
		server->stop_thread = server->playback.now.runner.thread;
	server->was_step = move->is_step;
	server->ran_one_thread = move->thread && cst_stacks_thread(server->playback.stacks, 1);
	return stack ? 0 : -1;
}

/* After a stop for its libraries, gdb loads them and asks for the same move again. */
static int resume(struct gdb_server *server, struct move move, FILE *reply,
		  struct cst_error **error)
{
	bool was_in_a64 = stands_in_a64(server);

	if (move.is_step && !move.thread)
		move.thread = server->read_thread ?: server->playback.now.runner.thread;
	if (!server->owes_stop && make_move(server, &move, error) < 0)
		return -1;
	if (was_in_a64 != stands_in_a64(server) && was_in_a64 == server->is_64bit)
		return report_new_width(server, reply, error);
	if (server->owes_stop || !libraries_are_stale(server)) {
		server->owes_stop = false;
		return report_stop(server, reply, error);
	}
	server->owes_stop = server->motion.reason != STOP_NEW_CODE;
	return write_stop(server, GDB_SIGTRAP, "library:;", reply, error);
}

int server_jump(struct gdb_server *server, const struct moment *moment, struct cst_error **error)
{
	server->playback.now = *moment;
	server->motion.reason = STOP_ARRIVED;
	server->owes_stop = server->has_stepped_off = false;
	server->code.owner.thread = 0; /* the mappings of another time are no longer a guide */
	return code_view_follow(&server->code, &server->playback, error);
}

int answer_halt_reason(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		       struct cst_error **error)
{
	server->stop_thread = server->playback.now.runner.thread;
	return write_stop(server, GDB_SIGTRAP, "", reply, error);
}

/* One action of vCont, such as "s:1f" or "r400,410:1f". A signal to deliver is ignored. */
static bool take_action(const char **text, struct move *move)
{
	uint64_t signal;

	*move = (struct move){ FORWARDS, .is_step = **text != 'c' && **text != 'C' };
	if (!packet_take(text, "c") && !packet_take(text, "s") &&
	    !((packet_take(text, "C") || packet_take(text, "S")) &&
	      packet_take_number(text, &signal)) &&
	    !(packet_take(text, "r") &&
	      packet_take_pair(text, &move->range_start, &move->range_end)))
		return false;
	return !packet_take(text, ":") || packet_take_thread(text, &move->thread);
}

/* Threads move only in the order of the trace, so a step of one decides for all. */
int answer_vcont(struct gdb_server *server, const char *text, FILE *reply, struct cst_error **error)
{
	struct move move, other;

	if (!take_action(&text, &move))
		return refuse_packet(reply);
	while (packet_take(&text, ";")) {
		if (!take_action(&text, &other))
			return refuse_packet(reply);
		if (!move.is_step)
			move = other.is_step ? other : (struct move){ .direction = FORWARDS };
	}
	return resume(server, move, reply, error);
}

int answer_continue(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		    struct cst_error **error)
{
	return resume(server, (struct move){ FORWARDS, .thread = server->run_thread }, reply,
		      error);
}

int answer_step(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		struct cst_error **error)
{
	return resume(server, (struct move){ FORWARDS, true, .thread = server->run_thread }, reply,
		      error);
}

int answer_continue_back(struct gdb_server *server, UNUSED const char *text, FILE *reply,
			 struct cst_error **error)
{
	return resume(server, (struct move){ BACKWARDS, .thread = server->run_thread }, reply,
		      error);
}

int answer_step_back(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		     struct cst_error **error)
{
	return resume(server, (struct move){ BACKWARDS, true, .thread = server->run_thread }, reply,
		      error);
}

int answer_insert(struct gdb_server *server, const char *text, FILE *reply,
		  struct cst_error **error)
{
	uint64_t address, kind;

	if (!packet_take_pair(&text, &address, &kind))
		return refuse_packet(reply);
	if (!motion_has_breakpoint(&server->motion, address) &&
	    !array_append(&server->motion.breakpoints, address))
		return error_no_memory(error);
	fputs("OK", reply);
	return 0;
}

int answer_remove(struct gdb_server *server, const char *text, FILE *reply,
		  UNUSED struct cst_error **error)
{
	struct motion *motion = &server->motion;
	uint64_t address, kind;

	if (!packet_take_pair(&text, &address, &kind))
		return refuse_packet(reply);
	array_for_each(breakpoint, &motion->breakpoints)
		if (*breakpoint == address)
			*breakpoint = motion->breakpoints.items[--motion->breakpoints.count];
	fputs("OK", reply);
	return 0;
}
