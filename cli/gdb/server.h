/* SPDX-License-Identifier: Apache-2.0 */
/* Answers gdb's remote protocol from a capture. */
#pragma once

#include "cli/gdb/connection.h"
#include "cli/gdb/libraries.h"
#include "cli/gdb/motion.h"
#include "cli/gdb/registers.h"

struct gdb_server {
	struct connection *connection;
	struct playback playback;
	struct code_view code;
	struct motion motion;
	struct libraries libraries;
	struct core_file core;
	struct cst_recorded_thread *recorded;
	size_t recorded_count;

	/* What the client has chosen or been told. A thread of 0 is any. */
	uint32_t read_thread, run_thread;
	enum step_manner manner;
	bool is_64bit, knows_swbreak, has_left;
	uint32_t told_names; /* the code view's names_version */
	const struct cst_image *clients_program; /* the one that it loaded itself, or NULL */
	int trace_frame; /* as `tfind` selects it */
	ARRAY(uint32_t) frame_owners; /* the thread of each slot of frame records */

	uint32_t stop_thread;
	bool was_step;
	bool ran_one_thread; /* of several */
	bool owes_stop; /* the last move is over, and gdb has only been told to load its libraries
			 */
	/* gdb steps off a breakpoint with the breakpoint removed, and other threads move meanwhile.
	 */
	bool has_stepped_off;
	struct moment stepped_off;

	char *document; /* the one that gdb is reading in pieces */
	size_t document_size;
};

/* Zero @server first, and release it even on failure. @core_path may be NULL. */
int gdb_server_init(struct gdb_server *server, const struct cst_capture *capture,
		    struct cst_index *index, unsigned int jobs, const char *core_path,
		    struct cst_error **error);
/* Returns once the client has gone. */
int gdb_server_run(struct gdb_server *server, struct connection *connection,
		   struct cst_error **error);
void gdb_server_release(struct gdb_server *server);

/* The text of extension.py. */
extern const char gdb_extension[];

/* @text is what follows the packet's name. A malformed one is answered, and is no failure. */
typedef int packet_handler(struct gdb_server *server, const char *text, FILE *reply,
			   struct cst_error **error);

static inline int refuse_packet(FILE *reply)
{
	fputs("E01", reply);
	return 0;
}

/* Whether the core file describes the present moment. */
static inline bool server_has_real_state(const struct gdb_server *server)
{
	return server->core.elf && playback_is_at_crash(&server->playback);
}

/* threads.c */
packet_handler answer_thread_choice, answer_thread_alive, answer_current_thread, answer_registers;
int write_threads(struct gdb_server *server, FILE *out, struct cst_error **error);
/* Returns 1, 0 if nothing says where the thread is, or -1. */
int server_registers(struct gdb_server *server, uint32_t thread, struct register_values *values,
		     struct cst_error **error);

/* frame-records.c */
/* Above every user address, but with no tag: newer gdbs clear the top byte before they read. */
#define FRAME_RECORDS 0x007f000000000000ULL
#define FRAME_RECORDS_SIZE (1 << 30) /* gdb keeps the size of a span in an int */
#define FRAME_RECORD_SIZE 48
/* Gives the address of the thread's innermost frame. False when memory runs out. */
bool frame_records_start(struct gdb_server *server, uint32_t thread, uint64_t *address);
int answer_frame_record(struct gdb_server *server, uint64_t address, uint64_t size, FILE *reply,
			struct cst_error **error);

/* memory.c */
packet_handler answer_memory, answer_trace_frame;
void write_available_memory(const struct gdb_server *server, FILE *out);

/* documents.c */
packet_handler answer_transfer, answer_offsets;

/* resume.c */
packet_handler answer_halt_reason, answer_insert, answer_remove, answer_vcont, answer_continue,
	answer_step, answer_continue_back, answer_step_back;
/* Takes the debugger to @moment without a run. */
int server_jump(struct gdb_server *server, const struct moment *moment, struct cst_error **error);

/* monitor.c */
packet_handler answer_monitor;
/* @number is as cst_index_find_call() takes it. Describes the call to @out, unless that is NULL. */
int server_go_to_call(struct gdb_server *server, const struct cst_function_set *functions,
		      uint64_t number, FILE *out, struct cst_error **error);
/* One line on how the program died. */
void write_crash(const struct playback *playback, FILE *out);

/* listings.c */
/* Writes nothing, not even @prefix, where the time is not known. */
int write_time(struct playback *playback, const struct moment *moment, const char *prefix,
	       FILE *out, struct cst_error **error);
int write_backtrace(struct gdb_server *server, FILE *out, struct cst_error **error);
int write_nearby_calls(struct gdb_server *server, uint64_t count, FILE *out,
		       struct cst_error **error);
void write_processes(const struct gdb_server *server, FILE *out);
