/* SPDX-License-Identifier: Apache-2.0 */
/* Watches over a running session: drains in time, and ends a fragment where the code changes. */
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "daemon/capture/procfs.h"
#include "daemon/capture/session-private.h"

/* How long a thread may take to come to a stop. Only its kernel code runs meanwhile. */
#define USER_PATIENCE (8 * MILLISECOND)
#define KERNEL_PATIENCE (200 * MILLISECOND)
/* A ring holds on to the files of the dead, which keeps their file systems busy. */
#define DEAD_LIFETIME (60 * SECOND)

enum { MAX_DEAD = 256, MAX_RING_EVENTS = 16384, MAX_WAKE_UPS = 64 };

static bool is_sampled(const struct session *session)
{
	return session->request->window != 0;
}

int session_read_sideband(struct session *session, struct cst_error **error)
{
	return sideband_read(&session->sideband, &session->journal, error);
}

static int set_timer(const struct session *session, uint64_t moment, struct cst_error **error)
{
	struct itimerspec timer = { 0 };

	if (moment != NEVER)
		timer.it_value = time_until(moment);
	if (timerfd_settime(session->timer, 0, &timer, NULL) < 0)
		return error_from_errno(error, errno, "cannot set a timer");
	return 0;
}

static int start_tracing(struct session *session, struct cst_error **error)
{
	session->has_undrained = true;
	session->next_check = 0;
	return collector_start(session->collector, error);
}

int session_trace(struct session *session, struct cst_error **error)
{
	session->journal.changes.count = 0;
	session->began = moment_now();
	if (start_tracing(session, error) < 0)
		return -1;
	session->is_frozen = false;
	session->restart_at = 2 * session->journal.event_count + MAX_RING_EVENTS;
	session->next_sweep = NEVER;
	session->window_edge =
		is_sampled(session) ? moment_now() + session->request->window : NEVER;
	return set_timer(session, 0, error);
}

static int trim_ring(struct session *session, uint64_t slack, struct cst_error **error)
{
	const struct plan *plan = session->plan;
	struct spool *spool = &session->store->spool;
	uint64_t share = (session->request->max_size ?: UINT64_MAX) / plan->sinks.count;

	for (size_t sink = 0; sink < plan->sinks.count; sink++) {
		uint64_t size = MIN(plan->sinks.items[sink].size, share);

		if (spool->files.items[sink].size > size * slack &&
		    spool_keep_tail(spool, sink, size, error) < 0)
			return -1;
	}
	return 0;
}

int session_drain(struct session *session, struct cst_error **error)
{
	struct collector *collector = session->collector;
	/* A command's changes always come with a stop. Others must not end up in a long fragment.
	 */
	uint64_t joins_from = session_may_pause(session) ? 0 : session->journal.last_change;

	if (!session->store || !session->has_undrained)
		return 0;
	session->has_undrained = collector->is_running;
	if (collector->methods->drain(collector, &session->store->spool, joins_from, error) < 0)
		return -1;
	return session->request->ring ? trim_ring(session, session->is_frozen ? 1 : 2, error) : 0;
}

static bool pause_command(struct session *session)
{
	return tracee_pause(session->tracee,
			    session->request->kernel ? KERNEL_PATIENCE : USER_PATIENCE);
}

/* Whether the thread has run none of the code that it changed, and will not until resumed. */
static bool is_held(const struct session *session, const struct journal_change *change)
{
	return change->is_exec || tracee_stops_at_mappings(session->tracee, change->tid);
}

static bool is_ripe(const struct session *session, const struct journal_change *change)
{
	if (!session_may_pause(session))
		return change->moves_filter;
	return !is_held(session, change) ||
	       tracee_state(session->tracee, change->tid) != TRACEE_RUNNING;
}

static bool has_ripe_change(const struct session *session)
{
	array_for_each(change, &session->journal.changes)
		if (is_ripe(session, change))
			return true;
	return false;
}

/* Moves the changes of stopped threads to this moment, which lies between two fragments. */
static void settle_changes(struct session *session)
{
	struct journal *journal = &session->journal;
	uint64_t moment = moment_now();
	size_t count = 0;

	for (size_t i = 0; session_may_pause(session) && i < journal->changes.count; i++) {
		const struct journal_change *change = &journal->changes.items[i];

		if (!is_ripe(session, change))
			journal->changes.items[count++] = *change;
		else if (is_held(session, change))
			journal_postpone(journal, change, moment);
		else
			tracee_insist_on_mappings(session->tracee);
	}
	journal->changes.count = count;
}

static int stop_and_drain(struct session *session, bool is_lossless, enum stop_kind kind,
			  struct cst_error **error)
{
	struct spool *spool = session->store ? &session->store->spool : NULL;

	if (collector_stop(session->collector, kind, error) < 0 ||
	    session_drain(session, error) < 0)
		return -1;
	for (size_t sink = 0; spool && !is_lossless && sink < spool->files.count; sink++)
		spool_note_loss(spool, sink);
	return 0;
}

static bool must_move_filter(const struct session *session)
{
	array_for_each(change, &session->journal.changes)
		if (change->moves_filter)
			return true;
	return false;
}

static bool must_widen(const struct session *session)
{
	return session->collector->is_narrow && tracee_has_multiplied(session->tracee);
}

/* The kernel reports a set-user-ID exec as an exit, and drops the thread's events. */
static pid_t next_lost_thread(struct session *session)
{
	pid_t tid = 0;

	while (session_may_pause(session) && (tid = tracee_next_exec(session->tracee)) &&
	       journal_is_alive(&session->journal, tid))
		;
	return tid;
}

static int regain_thread(struct session *session, pid_t tid, struct cst_error **error)
{
	tracee_renew_tripwire(session->tracee, tid);
	if (session_attach(session, tid, error) < 0)
		return -1;
	return procfs_read_process(&session->journal, tid, moment_now(), error);
}

/* What must be done between two fragments. @lost is a thread to regain, or 0. */
static int regroup(struct session *session, pid_t lost, struct cst_error **error)
{
	struct collector *collector = session->collector;

	if (must_widen(session) && collector->methods->widen(collector, error) < 0)
		return -1;
	for (pid_t tid = lost ?: next_lost_thread(session); tid; tid = next_lost_thread(session))
		if (regain_thread(session, tid, error) < 0)
			return -1;
	settle_changes(session);
	return 0;
}

/* Ends the fragment and begins the next. A command is left paused. */
static int cut(struct session *session, pid_t lost, struct cst_error **error)
{
	bool may_pause = session_may_pause(session);
	bool is_still = !may_pause || pause_command(session);

	if (session_read_sideband(session, error) < 0 ||
	    stop_and_drain(session, may_pause,
			   is_still && !must_move_filter(session) ? STOP_SINKS : STOP_UNITS,
			   error) < 0 ||
	    regroup(session, lost, error) < 0)
		return -1;
	if (may_pause && session->store &&
	    store_new_files(session->store, &session->journal.files, error) < 0)
		return -1;
	return start_tracing(session, error);
}

static int keep_up(struct session *session, struct cst_error **error)
{
	struct fill fill = { .due = session->next_check };
	pid_t lost = next_lost_thread(session);

	if (!session->collector->is_running)
		return regroup(session, lost, error);
	if (lost || has_ripe_change(session) || must_widen(session))
		return cut(session, lost, error);
	if (!session_may_pause(session))
		session->journal.changes.count = 0;
	/* Under perf there are records to read at any wake-up. */
	if ((session->plan->backend == BACKEND_PERF || moment_now() >= fill.due) &&
	    collector_check(session->collector, &fill, error) < 0)
		return -1;
	session->next_check = fill.due;
	if (fill.is_due)
		return cut(session, 0, error);
	/* Writing can stall, so a command's backlog waits for a pause if one is going to come. */
	if (fill.has_backlog && (!session_may_pause(session) || fill.due == NEVER))
		return session_drain(session, error);
	return 0;
}

static int sample(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

	if (moment_now() < session->window_edge)
		return 0;
	if (!session->collector->is_running) {
		if (start_tracing(session, error) < 0)
			return -1;
		session->window_edge = moment_now() + request->window;
		return 0;
	}
	if (stop_and_drain(session, true, STOP_UNITS, error) < 0)
		return -1;
	session->window_edge = moment_now();
	session->window_edge +=
		request->every - (session->window_edge - session->began) % request->every;
	return 0;
}

/* A ring runs for ever, so what it remembers must be bounded. */
static int forget(struct session *session, struct cst_error **error)
{
	struct journal *journal = &session->journal;
	uint64_t now = moment_now();

	if (!session->request->ring || session->request->scope == SCOPE_COMMAND)
		return 0;
	if (journal->dead_count > 2 * MAX_DEAD || now >= session->next_sweep) {
		session->has_forgotten = true;
		journal_forget_dead(journal, now - MIN(now, DEAD_LIFETIME), MAX_DEAD);
		session->next_sweep = NEVER;
	}
	if (journal->dead_count && session->next_sweep == NEVER)
		session->next_sweep = now + DEAD_LIFETIME;
	if (journal->event_count < session->restart_at)
		return 0;
	session->has_forgotten = true;
	journal_forget_dead(journal, 0, MAX_DEAD / 8);
	if (journal->event_count < session->restart_at - MAX_RING_EVENTS / 2)
		return 0;
	/* Older trace would be read against the wrong mappings, so it goes too. */
	if (collector_stop(session->collector, STOP_SINKS, error) < 0)
		return -1;
	return journal_forget_past(journal) ? session_trace(session, error)
					    : error_no_memory(error);
}

static enum session_end find_end(const struct session *session)
{
	enum spool_state room = session->store ? session->store->spool.state : SPOOL_OPEN;
	int status;

	if (room != SPOOL_OPEN)
		return room == SPOOL_AT_LIMIT ? SESSION_SIZE_LIMIT : SESSION_DISK_FULL;
	if (session_command_status(session, &status) ||
	    (session->request->scope == SCOPE_PID &&
	     !journal_is_alive(&session->journal, session->pid)))
		return SESSION_EXITED;
	return moment_now() >= session->deadline ? SESSION_TIME_UP : SESSION_RUNNING;
}

int session_freeze(struct session *session, struct cst_error **error)
{
	bool is_ring = session->request->ring && !session_may_pause(session);
	int result;

	if (session->is_frozen)
		return 0;
	session->is_frozen = true;
	if (session_may_pause(session))
		pause_command(session);
	result = collector_stop(session->collector, is_ring ? STOP_SINKS : STOP_UNITS, error);
	if (result == 0 && session_may_pause(session)) {
		result = session_read_sideband(session, error);
		settle_changes(session);
		tracee_release(session->tracee);
	}
	return result;
}

static int work(struct session *session, struct cst_error **error)
{
	/* In this order, all that a stopped thread did has been read. */
	if (session->tracee)
		tracee_poll(session->tracee);
	if (session_read_sideband(session, error) < 0)
		return -1;
	if (session->is_frozen || find_end(session) != SESSION_RUNNING)
		return 0;
	if (sample(session, error) < 0 || keep_up(session, error) < 0 || forget(session, error) < 0)
		return -1;
	if (!session_may_pause(session))
		return 0;
	if (session->store && tracee_is_all_stopped(session->tracee) &&
	    store_new_files(session->store, &session->journal.files, error) < 0)
		return -1;
	if (find_end(session) == SESSION_RUNNING)
		tracee_resume(session->tracee);
	return 0;
}

int session_dispatch(struct session *session, struct cst_error **error)
{
	struct epoll_event ready[MAX_WAKE_UPS];
	uint64_t next;

	/* This only clears the wake-ups, since every source is looked at anyway. */
	epoll_wait(session->epoll, ready, MAX_WAKE_UPS, 0);
	if (work(session, error) < 0)
		return -1;
	if (session->end == SESSION_RUNNING)
		session->end = find_end(session);
	if (session->end != SESSION_RUNNING && session_freeze(session, error) < 0)
		return -1;
	next = MIN(MIN(session->deadline, session->window_edge), session->next_sweep);
	if (session->collector->is_running)
		next = MIN(next, session->next_check);
	return set_timer(session, session->is_frozen ? NEVER : next, error) < 0 ? -1
										: (int)session->end;
}
