/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of a session share: setting up, watching over the run, and saving it. */
#pragma once

#include "daemon/backend/clock-sync.h"
#include "daemon/process/sideband.h"
#include "daemon/process/tracee.h"
#include "daemon/session/store.h"

struct session {
	const struct request *request;
	struct session_options options;
	char *program;
	pid_t pid; /* of the process that is traced; 0 for all */
	int epoll, timer;

	struct trace_path *trace_path;
	const struct plan *plan;
	struct collector *collector;
	struct tracee *tracee; /* the command, or NULL */
	struct sideband sideband;
	struct process_tracker tracker;
	struct kernel_text kernel;
	struct store *store; /* NULL between the snapshots of a ring */

	struct clock_reading clock; /* the latest */
	struct trace_clock early_clock; /* from the start alone, where no later reading is safe */
	uint64_t began, deadline;
	uint64_t window_edge; /* when sampling next starts or stops */
	uint64_t next_check, next_sweep;
	size_t restart_at; /* the count of events at which a ring must forget some */
	size_t made_up_for; /* how many of the sideband's lost records */
	enum session_end end;
	bool is_frozen; /* or not started */
	bool has_undrained, is_urgent;
	bool has_forgotten; /* some process, so that a child cannot rely on its parent's log */
};

static inline bool session_may_pause(const struct session *session)
{
	return session->request->scope == SCOPE_COMMAND;
}

static inline bool session_shows_only_known_threads(const struct session *session)
{
	return session->request->scope != SCOPE_ALL && session->plan->has_thread_ids;
}

/* Follows a thread and those that it starts, or EVERY_THREAD. Tracing must be stopped. */
int session_attach(struct session *session, pid_t tid, struct cst_error **error);
void session_set_urgent(struct session *session, bool is_urgent);
/* Starts an empty trace, and the timers that go with it. */
int session_trace(struct session *session, struct cst_error **error);
int session_start_tracing(struct session *session, struct cst_error **error);
/* Moves what the sinks have handed over to the store, if that has not been done. */
int session_drain(struct session *session, struct cst_error **error);
/* Ends the fragment if the code has changed or a sink is filling. A command is left paused. */
int session_keep_up(struct session *session, struct cst_error **error);
/* Copies the new files of a command that has stopped by itself, if that is quick or safe. */
int session_copy_code(struct session *session, struct cst_error **error);
/* Stops tracing for good, and lets the command go. */
int session_leave_command(struct session *session, struct cst_error **error);
/* A ring runs for ever, so what it remembers must be bounded. */
int session_tidy_ring(struct session *session, struct cst_error **error);
void session_schedule_tidying(struct session *session);
/* Fills in the manifest's properties. */
int session_describe(const struct session *session, const struct session_summary *summary,
		     struct cst_error **error);
int session_read_sideband(struct session *session, struct cst_error **error);
