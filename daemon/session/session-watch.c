/* SPDX-License-Identifier: Apache-2.0 */
/* A running session's events and timers. */
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "daemon/session/session-private.h"

enum { MAX_WAKE_UPS = 64 };

static bool is_sampled(const struct session *session)
{
	return session->request->window != 0;
}

int session_read_sideband(struct session *session, struct cst_error **error)
{
	return sideband_read(&session->sideband, &session->tracker, error);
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
	session->has_undrained = true;
	session->next_check = 0;
	return collector_start(session->collector, error);
}

int session_trace(struct session *session, struct cst_error **error)
{
	session->tracker.changes.count = 0;
	session->began = now_ns();
	if (session_start_tracing(session, error) < 0)
		return -1;
	session->is_frozen = false;
	session_schedule_tidying(session);
	session->window_edge = is_sampled(session) ? now_ns() + session->request->window : NEVER;
	return set_timer(session, 0, error);
}

static int sample(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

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

static enum session_end find_end(const struct session *session)
{
	enum spool_state room = session->store ? session->store->spool.state : SPOOL_OPEN;
	int status;

	if (room != SPOOL_OPEN)
		return room == SPOOL_AT_LIMIT ? SESSION_SIZE_LIMIT : SESSION_DISK_FULL;
	if (session_command_status(session, &status) ||
	    (session->request->scope == SCOPE_PID &&
	     !process_tracker_is_alive(&session->tracker, session->pid)))
		return SESSION_EXITED;
	return now_ns() >= session->deadline ? SESSION_TIME_UP : SESSION_RUNNING;
}

int session_freeze(struct session *session, struct cst_error **error)
{
	if (session->is_frozen)
		return 0;
	session->is_frozen = true;
	if (session_may_pause(session))
		return session_leave_command(session, error);
	return collector_stop(session->collector, session->request->ring ? STOP_SINKS : STOP_UNITS,
			      error);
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
	if (sample(session, error) < 0 || session_keep_up(session, error) < 0 ||
	    session_tidy_ring(session, error) < 0)
		return -1;
	if (!session_may_pause(session))
		return 0;
	if (session_copy_code(session, error) < 0)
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
