/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps a ring going for ever, in bounded memory. */
#include "daemon/session/session-private.h"

/* The files of the dead are held open, which keeps their file systems busy. */
#define DEAD_LIFETIME (60 * SECOND)
/* Reading /proc in the midst of a storm of events would only lose more of them. */
#define RESCAN_DELAY SECOND

enum { MAX_DEAD = 256, MAX_NEW_EVENTS = 16384 };

void session_schedule_tidying(struct session *session)
{
	session->restart_at = 2 * session->members.tracker.event_count + MAX_NEW_EVENTS;
	session->next_sweep = NEVER;
}

/* Without this, a process whose reports were lost would lack its code for as long as it lives. */
static int rescan(struct session *session, struct cst_error **error)
{
	if (session->made_up_for == session->sideband.lost)
		return 0;
	session->made_up_for = session->sideband.lost;
	if (session->request->scope == SCOPE_ALL)
		return procfs_read_all(&session->members.tracker, now_ns(), error);
	if (session->request->scope == SCOPE_CGROUP)
		return members_review(&session->members, error);
	return members_add_process(&session->members, session->pid, now_ns(), error);
}

/* The ring must be emptied too, or its older trace would be read against the wrong mappings. */
static int start_afresh(struct session *session, struct cst_error **error)
{
	session->has_forgotten = true;
	if (session->sideband.lost && session->request->scope == SCOPE_ALL) {
		/* Exits were lost too, so nothing that is known can be trusted. */
		process_tracker_forget_all(&session->members.tracker);
		session->made_up_for = 0;
	}
	if (rescan(session, error) < 0)
		return -1;
	session->sideband.lost = session->made_up_for = session->misses_noted = 0;
	if (!process_tracker_forget_past(&session->members.tracker))
		return error_no_memory(error);
	return session_trace(session, error);
}

int session_tidy_ring(struct session *session, struct cst_error **error)
{
	struct process_tracker *tracker = &session->members.tracker;
	uint64_t now = now_ns();

	if (!session->request->ring || session_traces_command(session))
		return 0;
	if (now >= session->next_sweep && rescan(session, error) < 0)
		return -1;
	if (tracker->dead_count > 2 * MAX_DEAD || now >= session->next_sweep) {
		session->has_forgotten = true;
		process_tracker_forget_dead(tracker, now - MIN(now, DEAD_LIFETIME), MAX_DEAD);
		roster_forget_dead(&session->members.roster, now - MIN(now, DEAD_LIFETIME));
		session->next_sweep = NEVER;
	}
	if (tracker->dead_count)
		session->next_sweep = MIN(session->next_sweep, now + DEAD_LIFETIME);
	if (session->made_up_for != session->sideband.lost)
		session->next_sweep = MIN(session->next_sweep, now + RESCAN_DELAY);
	if (tracker->event_count < session->restart_at)
		return 0;
	session->has_forgotten = true;
	process_tracker_forget_dead(tracker, 0, MAX_DEAD / 8);
	if (tracker->event_count < session->restart_at - MAX_NEW_EVENTS / 2)
		return 0;
	if (collector_stop(session->collector, STOP_SINKS, error) < 0)
		return -1;
	return start_afresh(session, error);
}

int session_resume(struct session *session, struct cst_error **error)
{
	store_free(TAKE(session->store));
	trace_batch_free(TAKE(session->batch));
	if (!session->is_frozen)
		return 0;
	if (session_read_sideband(session, error) < 0)
		return -1;
	/* A command's files are written in the order of their IDs, so none may be forgotten. */
	return (session_traces_command(session) ? session_trace : start_afresh)(session, error);
}
