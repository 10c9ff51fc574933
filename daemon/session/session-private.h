/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of a session share: setting up, watching over the run, and saving it. */
#pragma once

#include "daemon/backend/clock-sync.h"
#include "daemon/process/activity.h"
#include "daemon/process/child.h"
#include "daemon/process/fatal-signals.h"
#include "daemon/process/sideband.h"
#include "daemon/process/throttle.h"
#include "daemon/session/backlog.h"
#include "daemon/session/store-code.h"
#include "daemon/session/sync-keeper.h"
#include "daemon/trigger/call-watch.h"
#include "daemon/trigger/program-requests.h"

struct session {
	const struct request *request;
	struct session_options options;
	pid_t pid; /* of the process that is traced; 0 for a control group or the machine */
	int epoll, timer;

	struct trace_path *trace_path;
	const struct plan *plan;
	struct collector *collector;
	struct child *child; /* the command, or NULL */
	struct sideband sideband;
	struct members members;
	struct activity activity;
	struct kernel_text kernel;
	struct code_watch *code_watch; /* NULL unless user code is traced */
	struct kernel_watch *kernel_watch; /* NULL unless the kernel's code is saved */
	struct fatal_signals *fatal_signals; /* or NULL */
	struct crash crash;

	struct sync_keeper *sync_keeper; /* NULL unless CPUs share a ring */
	struct call_watch *call_watch; /* NULL without triggers on functions */
	struct program_requests requests;
	trigger_list fired;
	size_t fired_taken;
	uint64_t next_hits; /* when the call watch must be read again */

	/* A copy has no hardware, events or command, and borrows the plan and the kernel's code. */
	bool is_copy;
	struct trace_batch *ring; /* a copy's trace, strangers and all */
	struct trace_clock ring_clock;

	struct store *store; /* NULL between the snapshots of a ring */
	struct backlog *backlog; /* while tracing into the store */
	struct trace_batch *batch; /* drained, and not yet in the backlog */
	uint32_t next_file; /* the first code file that has not been given to the backlog */

	struct hold *hold; /* NULL if nothing is paused */
	unsigned int trap; /* enum trap_kind */
	window_list pauses;
	uint64_t rest_until; /* the rest of the machine gets to run until then */
	bool is_paused, may_use_large_pages;
	struct throttle *throttle; /* NULL until the disk falls behind, and where none can be had */
	uint64_t throttled_since; /* or 0 */
	bool has_tried_throttle;

	struct clock_reading clock; /* the latest */
	struct trace_clock early_clock; /* from the start alone, where no later reading is safe */
	uint64_t began, deadline;
	uint64_t window_edge; /* when sampling next starts or stops */
	uint64_t next_check, next_sweep, next_steering;
	uint64_t activity_at_start; /* just before the sinks were last started */
	uint64_t drain_time;
	size_t restart_at; /* the count of events at which a ring must forget some */
	size_t made_up_for; /* how many of the sideband's lost records */
	size_t misses_noted; /* how many of its lost records and escapes are marked in the trace */
	enum session_end end;
	bool awaits_exec; /* of the command, to start tracing */
	bool is_frozen; /* or not started */
	bool has_undrained, is_urgent;
	bool has_outrun_disk;
	bool has_forgotten; /* some process, so that a child cannot rely on its parent's log */
};

static inline bool session_traces_command(const struct session *session)
{
	return session->request->scope == SCOPE_COMMAND;
}

/* Whether the sinks get trace of other processes, which is to be removed. */
static inline bool session_meets_strangers(const struct session *session)
{
	return session->request->scope != SCOPE_ALL && session->collector->is_wide &&
	       session->plan->has_thread_ids;
}

/* session.c */
/* Has session_fd() become readable whenever @fd gets something new. */
int session_watch_fd(const struct session *session, int fd, struct cst_error **error);
int session_start_backlog(struct session *session, struct cst_error **error);
void session_set_urgent(struct session *session, bool is_urgent);
PRINTF_LIKE(2, 3) void session_note(const struct session *session, const char *format, ...);

/* session-attach.c */
/* Finds what the request names, before the hardware is touched. */
int session_find_target(struct session *session, struct cst_error **error);
/* Starts following it. */
int session_attach(struct session *session, struct cst_error **error);

/* session-watch.c */
/* Starts an empty trace, and the timers that go with it. */
int session_trace(struct session *session, struct cst_error **error);
int session_start_tracing(struct session *session, struct cst_error **error);
int session_read_sideband(struct session *session, struct cst_error **error);

/* session-pause.c */
/* Prepares to pause if the request wants that, or says why it cannot. */
void session_open_hold(struct session *session);
/* Tells the hold of a backlog that has come or gone. */
void session_name_writer(struct session *session);
/* Sets the trap that the command needs now, if any. */
void session_set_trap(struct session *session);
/* These two do nothing without a hold, or if it is so already. */
int session_pause(struct session *session, struct cst_error **error);
void session_unpause(struct session *session);
/* Holds the program back while the disk is behind. False if pauses must do that instead. */
bool session_throttle(struct session *session, bool is_on);
void session_close_hold(struct session *session);

/* session-cut.c */
/* Ends the fragment if a sink is filling, or if something must change between two fragments. */
int session_keep_up(struct session *session, struct cst_error **error);
/* Ends the fragment and begins the next. */
int session_cut(struct session *session, struct cst_error **error);

/* session-drain.c */
/* Takes what the sinks have handed over, if that has not been done, and rids it of strangers. */
int session_drain(struct session *session, struct cst_error **error);
/* Passes that on to the backlog, with any new code. */
int session_hand_over(struct session *session, struct cst_error **error);
/* Takes what the stopped sinks hold into the session's batch, as it is. */
int session_read_ring(struct session *session, struct cst_error **error);
/* These tie the trace so far to the clock. For the first, the sinks must be stopped and drained. */
struct clock_trace *session_trace_clock(struct session *session);
struct trace_clock session_settle_clock(struct session *session, struct clock_trace *trace);
/* Stores all that is left, and the clock. Tracing must have stopped for good. */
int session_drain_last(struct session *session, struct cst_error **error);

/* session-ring.c */
/* A ring runs for ever, so what it remembers must be bounded. */
int session_tidy_ring(struct session *session, struct cst_error **error);
void session_schedule_tidying(struct session *session);

/* session-detach.c */
void session_free_copy(struct session *copy);

/* session-triggers.c */
/* Call it before any mapping is read. */
int session_watch_triggers(struct session *session, struct cst_error **error);
void session_read_triggers(struct session *session);
void session_close_triggers(struct session *session);

/* session-crash.c */
void session_watch_crashes(struct session *session);
void session_read_crashes(struct session *session);

/* session-describe.c */
/* Fills in the manifest's properties. */
int session_describe(const struct session *session, const struct session_summary *summary,
		     struct cst_error **error);
