/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One recording, from taking the hardware to giving it back. It never waits for the traced
 * program: call session_dispatch() whenever session_fd() is readable.
 * Use it from one thread at a time.
 *
 *   once:    open, start, dispatch until it ends, collect, commit, close
 *   a ring:  open, start, dispatch for ever; for each snapshot: freeze and detach, and then on
 *            any thread collect, commit and close the copy
 *
 * The CPUs are those that were online at session_open(); open a new session when one comes up.
 */
#pragma once

#include <signal.h>

#include "common/format/capture-dir.h"
#include "daemon/hw/clock.h"
#include "daemon/plan/plan.h"
#include "daemon/trigger/trigger.h"

struct session;

/* Where a capture goes. */
struct session_output {
	const char *path;
	const struct capture_access *access; /* NULL for private */
};

struct session_options {
	const char *root; /* NULL for "/" */
	/* Ends with NULL. In any scope but a command's, it only sets how long to trace. */
	char *const *command;
	const sigset_t *command_mask; /* its blocked signals; NULL for the caller's */
	/* Drained into as the run goes. NULL for a ring whose snapshots each name their own. */
	const struct session_output *output;
	/* May be NULL. Given what the user should know before tracing starts. */
	void (*on_note)(const char *text);
	bool is_service;
	bool may_keep_strangers; /* where there are no thread IDs to remove them by */
	bool notes_crashes; /* of the traced processes, for the capture to name */
};

enum session_end {
	SESSION_RUNNING,
	SESSION_EXITED, /* the command or the process ended */
	SESSION_TIME_UP,
	SESSION_SIZE_LIMIT,
	SESSION_DISK_FULL,
};

struct session_snapshot {
	const struct session_output *output; /* NULL for that of the options */
	const struct crash *crash; /* that the capture is about, or NULL */
	struct trigger_mark trigger; /* or zeroed */
	bool without_trace; /* for a probe's buffer: registers, mappings and the kernel's code */
};

struct session_summary {
	uint64_t bytes;
	size_t fragments;
	size_t losses; /* places where trace is missing; the wrap of a ring is not one */
	bool has_trace; /* false where it went to a probe, or was not asked for */
	bool has_collided; /* some loss was the perf driver's, on a sink that CPUs share */
	bool has_lost_cpu; /* one ran untraced for a moment, as it came back online */
	bool has_wrapped;
	bool has_instructions;
	bool has_subject; /* the trace holds instructions of the thread that crashed or triggered */
	uint64_t subject_begin; /* with @is_span_exact: all of that thread is kept from here */
	bool was_pausing; /* the program, for each drain */
	bool has_outrun_disk; /* some trace was dropped, as too much was waiting to be written */
	cpu_set_t silent_cpus; /* those whose unit should have traced something, and did not */
	/* The times of the oldest and newest trace; unless @is_span_exact, only bounds on them. */
	struct window span;
	bool is_span_exact;
	size_t missing_images; /* files whose code could not be stored */
	size_t lost_events; /* of mappings and threads, which the kernel had no room to report */
	size_t escapes; /* threads that could not be followed through a set-user-ID exec */
	enum session_end end; /* storing the last of the trace can still reach a limit */
};

/*
 * Takes and programs the hardware; nothing runs or is traced yet. @request and what @options
 * points to must outlive the session. A command that does not exist is CST_ERROR_NOT_FOUND.
 */
struct session *session_open(const struct request *request, const struct session_options *options,
			     struct cst_error **error);
const struct plan *session_plan(const struct session *session);
/*
 * Saves the registers, mappings and kernel text, starts tracing and lets the command run. A plan
 * that keeps panics erases the trace of the last one here.
 */
int session_start(struct session *session, struct cst_error **error);

/* A number that grows whenever the kernel changes its own code. */
size_t session_count_kernel_changes(const struct session *session);

/* One descriptor for every event and timer of the session. It is quiet while a ring idles. */
int session_fd(const struct session *session);
/* Returns an enum session_end, or -1. After an end, tracing has stopped. */
int session_dispatch(struct session *session, struct cst_error **error);

/*
 * Stops the sinks, and does nothing else, so call it first when a trigger fires. Under sysfs a
 * ring is frozen without the help of any other CPU. Freezing twice does no harm.
 */
int session_freeze(struct session *session, struct cst_error **error);
/*
 * Stops a ring, moves its trace into a new session that serves only to be saved, and traces on into
 * an empty ring, whose capture will go to @next, from *@resumed on. Close the copy before the
 * session. After a failure, session_resume() may still work.
 */
struct session *session_detach(struct session *session, const struct session_output *next,
			       uint64_t *resumed, struct cst_error **error);
/* When the sinks were stopped. Ask before collecting. */
uint64_t session_stop_time(const struct session *session);
/* Freezes, and stages the trace and the code that it needs. @snapshot may be NULL. */
int session_collect(struct session *session, const struct session_snapshot *snapshot,
		    struct session_summary *summary, struct cst_error **error);
/* Between collect and commit: the place for manifest_set_property(). */
struct manifest *session_manifest(struct session *session);
/* Makes the staged capture appear. */
int session_commit(struct session *session, struct cst_error **error);
/* Traces again into an empty ring, and drops whatever was not committed, as after a failure. */
int session_resume(struct session *session, struct cst_error **error);

/* After a dispatch of a ring: the next call or request by which a traced thread asks to save it. */
bool session_next_trigger(struct session *session, struct trigger *trigger);
/* Fails, with the reason, if the function of some trigger has never been watched. */
int session_check_triggers(const struct session *session, struct cst_error **error);
/* Whether a traced process has crashed since the last detach. */
bool session_has_crash(const struct session *session);

/* Sets a CST_ERROR_EMPTY that says why @cpu, or with -1 every CPU, traced nothing. Returns -1. */
int session_explain_silence(const struct session *session, int cpu, struct cst_error **error);

/* The command's process, or 0. If it outlives the session, it is the caller's child to wait for. */
pid_t session_command_pid(const struct session *session);
/* False while the command runs; then *@status is as from waitpid(). */
bool session_command_status(const struct session *session, int *status);
/*
 * The signal with which job control has stopped the command, once; 0 for none, or -1. After it, the
 * session can be left alone until the command goes on.
 */
int session_take_command_stop(struct session *session, struct cst_error **error);
/* Whether the thread is among those that are traced. It may have ended. */
bool session_has_thread(struct session *session, pid_t pid, pid_t tid);

/* Lets go of the command, restores the hardware and frees, even when it fails. Accepts NULL. */
int session_close(struct session *session, struct cst_error **error);

static inline void session_abandon(struct session *session)
{
	session_close(session, NULL);
}

DEFINE_CLEANUP(struct session *, session_abandon)
