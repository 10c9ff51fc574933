/* SPDX-License-Identifier: Apache-2.0 */
/* A running session's events and timers. */
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "daemon/session/session-private.h"

/* A process can be moved into or out of a control group with no report of it. */
#define REVIEW_PERIOD SECOND
/* Only a thread that ended this long ago is sure to be off its CPU. */
#define LONGEST_EXIT (10 * SECOND)

enum { MAX_WAKE_UPS = 64 };

static bool is_sampled(const struct session *session)
{
	return session->request->window != 0;
}

int session_read_sideband(struct session *session, struct cst_error **error)
{
	struct members *members = &session->members;

	if (sideband_read(&session->sideband, members, error) < 0)
		return -1;
	/* Such a thread has lost its counter too. */
	if (members->detached.count || session->sideband.escapes)
		activity_end(&session->activity);
	session->collector->may_lack_thread_ids =
		members->spans_namespaces || !session->plan->has_thread_ids;
	return 0;
}

static int set_timer(const struct session *session, uint64_t time_ns, struct cst_error **error)
{
	struct itimerspec timer = { 0 };

	if (time_ns != NEVER)
		timer.it_value = time_until(time_ns);
	if (timerfd_settime(session->timer, 0, &timer, NULL) < 0)
		return error_from_errno(error, errno, "cannot set a timer");
	return 0;
}

int session_start_tracing(struct session *session, struct cst_error **error)
{
	uint64_t now = now_ns();

	roster_forget_strangers(&session->members.roster);
	roster_forget_dead(&session->members.roster, now - MIN(now, LONGEST_EXIT));
	session->activity_at_start = activity_read(&session->activity);
	session->has_undrained = true;
	session->next_check = 0;
	return collector_start(session->collector, error);
}

/* A command's first window is counted from its exec. */
static void begin_sampling(struct session *session)
{
	if (is_sampled(session) && session->window_edge == NEVER &&
	    (!session_traces_command(session) || session->members.tracker.processes.count))
		session->window_edge = now_ns() + session->request->window;
}

int session_trace(struct session *session, struct cst_error **error)
{
	session->members.tracker.changes.count = 0;
	session->began = now_ns();
	if (session_start_tracing(session, error) < 0)
		return -1;
	session->is_frozen = false;
	session_schedule_tidying(session);
	session->window_edge = NEVER;
	begin_sampling(session);
	return set_timer(session, 0, error);
}

static int sample(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

	if (!session->awaits_exec)
		begin_sampling(session);
	if (now_ns() < session->window_edge)
		return 0;
	if (!session->collector->is_running) {
		if (session_start_tracing(session, error) < 0)
			return -1;
		session->window_edge = now_ns() + request->window;
		return 0;
	}
	if (collector_stop(session->collector, STOP_UNITS, error) < 0 ||
	    session_drain(session, error) < 0)
		return -1;
	session->window_edge = now_ns();
	session->window_edge +=
		request->every - (session->window_edge - session->began) % request->every;
	return 0;
}

/* The kernel also reports an exit just before an exec that changes the process's rights. */
static bool has_process_ended(const struct session *session)
{
	return session->request->scope == SCOPE_PID &&
	       !process_tracker_find(&session->members.tracker, session->pid) &&
	       (!session->sideband.is_wide || procfs_is_ending(session->pid));
}

static enum session_end find_end(const struct session *session)
{
	enum spool_state room = session->backlog ? backlog_room(session->backlog) : SPOOL_OPEN;

	if (room != SPOOL_OPEN)
		return room == SPOOL_AT_LIMIT ? SESSION_SIZE_LIMIT : SESSION_DISK_FULL;
	if ((session->child && session->child->has_exited) || has_process_ended(session))
		return SESSION_EXITED;
	return now_ns() >= session->deadline ? SESSION_TIME_UP : SESSION_RUNNING;
}

int session_freeze(struct session *session, struct cst_error **error)
{
	bool is_plain_ring = session->request->ring && !session_traces_command(session);
	int result;

	if (session->is_frozen)
		return 0;
	session->is_frozen = true;
	sync_keeper_switch(session->sync_keeper, false);
	session_unpause(session);
	if (session->hold)
		hold_set_trap(session->hold, 0, 0);
	result = collector_stop(session->collector, is_plain_ring ? STOP_SINKS : STOP_UNITS, error);
	session_close_hold(session);
	return result;
}

int session_take_command_stop(struct session *session, struct cst_error **error)
{
	int signal = session->child ? session->child->stop_signal : 0;

	if (!signal)
		return 0;
	session->child->stop_signal = 0;
	/* Strangers may fill the sinks while nobody watches, and must not push the command out. */
	if (session->collector->is_running && session_meets_strangers(session) &&
	    session_cut(session, error) < 0)
		return -1;
	session_unpause(session);
	session_throttle(session, false);
	return session_hand_over(session, error) < 0 ? -1 : signal;
}

static uint64_t next_review(const struct session *session)
{
	const struct members *members = &session->members;

	return members->cgroup.directory ? members->last_review + REVIEW_PERIOD : NEVER;
}

static int work(struct session *session, struct cst_error **error)
{
	/* In this order, all that a command did before it ended has been read. */
	if ((session->child && child_poll(session->child, error) < 0) ||
	    session_read_sideband(session, error) < 0)
		return -1;
	session_read_crashes(session);
	session_read_triggers(session);
	if (session->is_frozen || find_end(session) != SESSION_RUNNING)
		return 0;
	if (now_ns() >= next_review(session) && members_review(&session->members, error) < 0)
		return -1;
	if (sample(session, error) < 0 || session_keep_up(session, error) < 0)
		return -1;
	return session_tidy_ring(session, error);
}

int session_dispatch(struct session *session, struct cst_error **error)
{
	struct epoll_event ready[MAX_WAKE_UPS];
	uint64_t next;

	/* This only clears the wake-ups, since every source is looked at anyway. */
	epoll_wait(session->epoll, ready, MAX_WAKE_UPS, 0);
	if (work(session, error) < 0) {
		session_close_hold(session);
		return -1;
	}
	if (session->end == SESSION_RUNNING)
		session->end = find_end(session);
	if (session->end != SESSION_RUNNING && session_freeze(session, error) < 0)
		return -1;
	next = MIN(MIN(session->deadline, session->window_edge), session->next_sweep);
	next = MIN(next, MIN(next_review(session), session->next_hits));
	/* Events that follow a thread sync whenever it gets a CPU. */
	sync_keeper_switch(session->sync_keeper,
			   session->collector->is_running && session->collector->is_wide);
	if (session->collector->is_running)
		next = MIN(next, session->next_check);
	return set_timer(session, session->is_frozen ? NEVER : next, error) < 0 ? -1
										: (int)session->end;
}
