/* SPDX-License-Identifier: Apache-2.0 */
/* Decides when a fragment must end, and does what can only be done between two fragments. */
#include "daemon/session/session-private.h"

/* The longest that the whole machine is held at a time, while the disk catches up. */
#define CATCH_UP_TIME (8 * MILLISECOND)
/* What it takes to wake up for a check and make it. */
#define USUAL_DELAY (200 * MICROSECOND)
/* While the writer works, the program's CPUs are looked up this often, or a tenth of the time. */
#define STEERING_PERIOD (200 * MICROSECOND)

enum { REST_PER_STEERING = 9 };

static bool must_move_filter(const struct session *session)
{
	array_for_each(change, &session->members.tracker.changes)
		if (change->moves_filter)
			return true;
	return false;
}

static bool must_order_change(const struct session *session)
{
	return session->members.tracker.changes.count && session->trap &&
	       !clock_reading_is_usable(&session->clock);
}

/* Whether some thread of the program has no events to trace it. */
static bool has_untraced_thread(const struct session *session)
{
	if (session->collector->is_narrow && session->members.births)
		return true;
	return !session->collector->is_wide && session->members.detached.count;
}

static bool was_caught(const struct session *session)
{
	return session->is_paused && hold_was_sprung(session->hold) &&
	       hold_is_intact(session->hold);
}

static int cover_threads(struct session *session, struct cst_error **error)
{
	struct collector *collector = session->collector;

	if (collector->is_narrow)
		return collector->methods->widen(collector, error);
	array_for_each(tid, &session->members.detached) {
		cleanup_error struct cst_error *cause = NULL;

		if (collector->methods->attach(collector, *tid, &cause) < 0 &&
		    cst_error_errno(cause) != ESRCH)
			return error_move(error, &cause);
	}
	return 0;
}

/* A thread that a trap caught has run none of its new code, so that dates from this instant. */
static void settle_changes(struct session *session)
{
	struct process_tracker *tracker = &session->members.tracker;

	array_for_each(change, &tracker->changes)
		if (was_caught(session) && must_order_change(session))
			process_tracker_postpone(tracker, change, now_ns());
	tracker->changes.count = 0;
	session->members.detached.count = 0;
}

/* Tracing must be stopped. */
static int regroup(struct session *session, struct cst_error **error)
{
	if (has_untraced_thread(session) && cover_threads(session, error) < 0)
		return -1;
	settle_changes(session);
	return 0;
}

static bool has_stood_still(const struct session *session, uint64_t activity)
{
	if (activity == ACTIVITY_UNKNOWN)
		return session->is_paused && hold_is_intact(session->hold);
	return activity == activity_read(&session->activity);
}

int session_cut(struct session *session, struct cst_error **error)
{
	uint64_t activity;
	bool is_late;

	if (session_pause(session, error) < 0)
		return -1;
	activity = activity_read(&session->activity);
	if (collector_stop(session->collector, STOP_SINKS, error) < 0 ||
	    session_drain(session, error) < 0)
		return -1;
	is_late =
		(has_untraced_thread(session) || must_move_filter(session)) && !was_caught(session);
	if (regroup(session, error) < 0 || session_start_tracing(session, error) < 0)
		return -1;
	if (session->batch)
		session->batch->ends_in_loss |= is_late || !has_stood_still(session, activity);
	return 0;
}

/* Where the kernel cannot start the trace at the exec, a trap holds the command there. */
static int start_at_exec(struct session *session, struct cst_error **error)
{
	bool was_in_time;

	if (!session->members.tracker.processes.count)
		return 0;
	if (session_pause(session, error) < 0)
		return -1;
	session->awaits_exec = false;
	if (session_trace(session, error) < 0)
		return -1;
	was_in_time = was_caught(session);
	if (!was_in_time && session->store &&
	    !(session->batch = trace_batch_new(session->plan, error)))
		return -1;
	if (session->batch)
		session->batch->ends_in_loss = true;
	return 0;
}

static int revive_reports(struct session *session, const cpu_set_t *cpus, struct cst_error **error)
{
	for (int cpu = 0; CPU_COUNT(cpus) && cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) &&
		    (perf_set_revive(&session->sideband.events, cpu, error) < 0 ||
		     (session->fatal_signals &&
		      perf_set_revive(&session->fatal_signals->events, cpu, error) < 0) ||
		     sync_keeper_regain_cpu(session->sync_keeper, cpu, error) < 0))
			return -1;
	return session->call_watch && CPU_COUNT(cpus)
		       ? call_watch_regain_cpus(session->call_watch, error)
		       : 0;
}

static int look(struct session *session, struct fill *fill, struct cst_error **error)
{
	if (collector_check(session->collector, fill, error) < 0)
		return -1;
	session->next_check = fill->is_due ? 0 : fill->due;
	return revive_reports(session, &fill->returned_cpus, error);
}

static int check_sinks(struct session *session, struct cst_error **error)
{
	struct fill fill;

	if (look(session, &fill, error) < 0)
		return -1;
	if (fill.is_due || has_untraced_thread(session) || must_move_filter(session) ||
	    must_order_change(session))
		return session_cut(session, error) < 0 ? -1 : look(session, &fill, error);
	settle_changes(session);
	/* Copying takes a CPU, so it waits for a pause if one is going to come. */
	if (fill.has_backlog && (!session->hold || fill.due == NEVER))
		return session_drain(session, error);
	return 0;
}

/* The throttle does not hold real-time threads, nor those of another control group. */
static bool must_wait_for_disk(const struct session *session)
{
	return session->hold && session->backlog &&
	       backlog_lag(session->backlog) >
		       (session->throttled_since ? BACKLOG_BEHIND : BACKLOG_ON_TIME);
}

/*
 * Time that the recorder takes from the program would show as the program's own. Where the writer
 * must share a CPU, it works in the pauses. Only root can take a thread out of the idle class
 * again. A CPU that the writer leaves idle while it waits for the disk draws the program to it, so
 * this is done over and over until the writer is done.
 */
static void steer_writer(struct session *session)
{
	uint64_t start = now_ns(), end;
	cpu_set_t cpus;

	session->next_steering = NEVER;
	/* Such a trap can spring at any instant, and would freeze whatever this is waiting for. */
	if (session->trap & (TRAP_EXECS | TRAP_MAPPINGS))
		return;
	members_find_cpus(&session->members, &cpus);
	if (!backlog_keep_off(session->backlog, &cpus, session->hold && geteuid() == 0))
		return;
	end = now_ns();
	session->next_steering = end + MAX(STEERING_PERIOD, (end - start) * REST_PER_STEERING);
}

static bool has_work_for_writer(const struct session *session)
{
	return session->backlog &&
	       (session->batch ||
		(now_ns() >= session->next_steering && backlog_is_busy(session->backlog)) ||
		(session_traces_command(session) && request_traces_user(session->request) &&
		 session->next_file < session->members.tracker.files.next_id));
}

/* A lock or a long task can keep this thread from its next check. The program then waits for it. */
static void set_alarm(struct session *session)
{
	const struct collector *collector = session->collector;
	bool is_watching =
		collector->is_running && collector->next_look && collector->last_chance != NEVER;

	if (session->hold)
		hold_set_alarm(session->hold, is_watching ? MAX(collector->last_chance,
								collector->next_look + USUAL_DELAY)
							  : NEVER);
}

int session_keep_up(struct session *session, struct cst_error **error)
{
	bool waits = must_wait_for_disk(session) && now_ns() >= session->rest_until;
	bool steers_later;
	int result;

	if ((waits || (session->hold && hold_is_on(session->hold))) &&
	    session_pause(session, error) < 0)
		return -1;
	if (waits)
		backlog_await(session->backlog, now_ns() + CATCH_UP_TIME);
	if (session->awaits_exec)
		result = start_at_exec(session, error);
	else if (session->collector->is_running)
		result = check_sinks(session, error);
	else
		result = regroup(session, error);
	if (result < 0)
		return -1;
	if (!session->is_paused)
		set_alarm(session);
	/* Asking about a thread can need a lock that it holds, so that must wait out a pause. */
	steers_later = has_work_for_writer(session) && session->is_paused;
	if (has_work_for_writer(session) && !steers_later)
		steer_writer(session);
	if (session_hand_over(session, error) < 0)
		return -1;
	session_set_trap(session);
	if (session->is_paused)
		set_alarm(session);
	session_unpause(session);
	if (steers_later)
		steer_writer(session);
	if (session->backlog && backlog_is_busy(session->backlog))
		session->next_check = MIN(session->next_check, session->next_steering);
	if (session->hold && session->backlog)
		session_throttle(session, backlog_lag(session->backlog) > BACKLOG_ON_TIME);
	if (must_wait_for_disk(session))
		session->next_check = MIN(session->next_check, session->rest_until);
	return 0;
}
