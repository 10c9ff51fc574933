/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/server.h"

#include <inttypes.h>

static int answer_features(struct gdb_server *server, const char *text, FILE *reply,
			   UNUSED struct cst_error **error)
{
	server->knows_swbreak = strstr(text, "swbreak+");
	fprintf(reply,
		"PacketSize=%x;QStartNoAckMode+;ReverseStep+;ReverseContinue+;vContSupported+;"
		"swbreak+;qXfer:features:read+;qXfer:threads:read+;qXfer:libraries:read+;"
		"qXfer:libraries-svr4:read+;qXfer:traceframe-info:read+;qXfer:exec-file:read+",
		PACKET_SIZE_LIMIT);
	return 0;
}

static int answer_no_acknowledgements(struct gdb_server *server, UNUSED const char *text,
				      FILE *reply, UNUSED struct cst_error **error)
{
	server->connection->skips_acknowledgements = true;
	fputs("OK", reply);
	return 0;
}

static int answer_goodbye(struct gdb_server *server, UNUSED const char *text, FILE *reply,
			  UNUSED struct cst_error **error)
{
	server->has_left = true;
	fputs("OK", reply);
	return 0;
}

/* Tells extension.py what it must keep gdb in line with, and learns which command is starting. */
static int answer_state(struct gdb_server *server, const char *text, FILE *reply,
			UNUSED struct cst_error **error)
{
	static const char *const manners[] = { "stepi", "nexti", "next", "step", "finish" };
	const struct moment *now = &server->playback.now;

	for (size_t i = 0; i < COUNT_OF(manners); i++)
		if (strcmp(text, manners[i]) == 0)
			server->manner = i;
	fprintf(reply, "%" PRIx32 ",%x,%x,%x,%" PRIx32, now->runner.thread, now->isa == CST_ISA_A64,
		now->isa == CST_ISA_T32, server_has_real_state(server), server->code.version);
	return 0;
}

/* The first whose name starts the packet is taken. Others get the empty reply, "not supported". */
static const struct {
	const char *name;
	packet_handler *answer;
	const char *fixed_reply;
} packets[] = {
	{ "qcstrace.state:", answer_state, NULL },
	{ "?", answer_halt_reason, NULL },
	{ "g", answer_registers, NULL },
	{ "m", answer_memory, NULL },
	{ "H", answer_thread_choice, NULL },
	{ "T", answer_thread_alive, NULL },
	{ "Z0,", answer_insert, NULL },
	{ "Z1,", answer_insert, NULL },
	{ "z0,", answer_remove, NULL },
	{ "z1,", answer_remove, NULL },
	{ "vCont?", NULL, "vCont;c;C;s;S;r" },
	{ "vCont;", answer_vcont, NULL },
	{ "c", answer_continue, NULL },
	{ "C", answer_continue, NULL },
	{ "s", answer_step, NULL },
	{ "S", answer_step, NULL },
	{ "bc", answer_continue_back, NULL },
	{ "bs", answer_step_back, NULL },
	{ "qSupported", answer_features, NULL },
	{ "QStartNoAckMode", answer_no_acknowledgements, NULL },
	{ "qXfer:", answer_transfer, NULL },
	{ "qOffsets", answer_offsets, NULL },
	{ "qRcmd,", answer_monitor, NULL },
	{ "QTFrame:", answer_trace_frame, NULL },
	{ "qCRC", NULL, "" },
	{ "qC", answer_current_thread, NULL },
	{ "qAttached", NULL, "1" },
	{ "D", answer_goodbye, NULL },
	{ "k", answer_goodbye, NULL },
	{ "vKill", answer_goodbye, NULL },
	/* The past cannot be written to, and the trace has no data to watch. */
	{ "G", NULL, "E01" },
	{ "P", NULL, "E01" },
	{ "M", NULL, "E01" },
	{ "X", NULL, "E01" },
	{ "Z", NULL, "E01" },
};

static int answer(struct gdb_server *server, const char *text, FILE *reply,
		  struct cst_error **error)
{
	for (size_t i = 0; i < COUNT_OF(packets); i++) {
		if (!packet_take(&text, packets[i].name))
			continue;
		if (packets[i].answer)
			return packets[i].answer(server, text, reply, error);
		fputs(packets[i].fixed_reply, reply);
		break;
	}
	return 0;
}

static int serve_packet(struct gdb_server *server, const char *text, struct cst_error **error)
{
	cleanup_free char *body = NULL;
	size_t size;
	FILE *reply = open_memstream(&body, &size);
	int result = reply ? answer(server, text, reply, error) : -1;

	if (!reply || fclose(reply) != 0)
		return error_no_memory(error);
	if (result == 0)
		connection_reply(server->connection, TAKE(body), size);
	return result;
}

static bool is_interrupted(void *connection)
{
	connection_keep_alive(connection);
	return connection_is_interrupted(connection);
}

int gdb_server_run(struct gdb_server *server, struct connection *connection,
		   struct cst_error **error)
{
	const char *text;

	server->connection = server->playback.scanner.context = connection;
	server->playback.scanner.is_interrupted = is_interrupted;
	while (!server->has_left && (text = connection_receive(connection)))
		if (serve_packet(server, text, error) < 0)
			return -1;
	return 0;
}

/* Trace may hold neither the top bits nor the lowest of an address that no code can have. */
static bool is_same_place(uint64_t traced, uint64_t real)
{
	return BITS(traced, 47, 2) == BITS(real, 47, 2);
}

static int open_core(struct gdb_server *server, const char *path, struct cst_error **error)
{
	const struct playback *playback = &server->playback;
	const struct moment *crash = &playback->crash;
	const struct core_thread *victim;

	if (core_file_open(&server->core, path, error) < 0)
		return -1;
	victim = server->core.threads.items;
	if (!playback->has_crash)
		error_set(error, CST_ERROR_BAD_INPUT,
			  "the trace shows no crash for %s to belong to", path);
	else if ((crash->runner.pid > 0 && crash->runner.thread != victim->tid) ||
		 (!crash->block && !is_same_place(crash->pc, victim->pc)))
		error_set(error, CST_ERROR_BAD_INPUT,
			  "%s is of another run: its thread %" PRIu32 " died at 0x%" PRIx64
			  ", and the trace's thread %" PRIu32 " at 0x%" PRIx64,
			  path, victim->tid, victim->pc, crash->runner.thread, crash->pc);
	else
		return 0;
	return error_hint(error, "give the core that was dumped during the recording, or none");
}

int gdb_server_init(struct gdb_server *server, const struct cst_capture *capture,
		    struct cst_index *index, unsigned int jobs, const char *core_path,
		    struct cst_error **error)
{
	ssize_t count = cst_capture_threads(capture, &server->recorded, error);

	elf_version(EV_CURRENT);
	server->recorded_count = MAX(count, 0);
	server->motion = (struct motion){ &server->playback, .code = &server->code };
	if (count < 0 || playback_init(&server->playback, capture, index, jobs, error) < 0 ||
	    (core_path && open_core(server, core_path, error) < 0))
		return -1;
	server->is_64bit = server->playback.now.isa == CST_ISA_A64;
	return code_view_follow(&server->code, &server->playback, error);
}

void gdb_server_release(struct gdb_server *server)
{
	free(server->document);
	free(server->recorded);
	array_free(&server->frame_owners);
	core_file_release(&server->core);
	libraries_release(&server->libraries);
	array_free(&server->motion.breakpoints);
	code_view_release(&server->code);
	playback_release(&server->playback);
}
