/* SPDX-License-Identifier: Apache-2.0 */
/* Drains in time, and ends a fragment wherever the code at an address changes. */
#include "daemon/process/procfs.h"
#include "daemon/session/session-private.h"

/* How long a thread may take to come to a stop. Only its kernel code runs meanwhile. */
#define USER_PATIENCE (8 * MILLISECOND)
#define KERNEL_PATIENCE (200 * MILLISECOND)

enum { QUICK_COPY_SIZE = 4 << 20 };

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
	uint64_t joins_from = session_may_pause(session) ? 0 : session->tracker.last_change;
	uint64_t start = now_ns();

	if (!session->store || !session->has_undrained)
		return 0;
	session->has_undrained = collector->is_running;
	if (collector->methods->drain(collector, &session->store->spool, joins_from, error) < 0)
		return -1;
	session->store->drain_time += now_ns() - start;
	return session->request->ring ? trim_ring(session, session->is_frozen ? 1 : 2, error) : 0;
}

static bool pause_command(struct session *session)
{
	return tracee_pause(session->tracee,
			    session->request->kernel ? KERNEL_PATIENCE : USER_PATIENCE);
}

/* Whether the thread has run none of the code that it changed, and will not until resumed. */
static bool is_held(const struct session *session, const struct code_change *change)
{
	return change->is_exec || tracee_stops_at_mappings(session->tracee, change->tid);
}

static bool is_ripe(const struct session *session, const struct code_change *change)
{
	if (!session_may_pause(session))
		return change->moves_filter;
	return !is_held(session, change) ||
	       tracee_state(session->tracee, change->tid) != TRACEE_RUNNING;
}

static bool has_ripe_change(const struct session *session)
{
	array_for_each(change, &session->tracker.changes)
		if (is_ripe(session, change))
			return true;
	return false;
}

/* Moves the changes of stopped threads to this moment, which lies between two fragments. */
static void settle_changes(struct session *session)
{
	struct process_tracker *tracker = &session->tracker;
	uint64_t time_ns = now_ns();
	size_t count = 0;

	for (size_t i = 0; session_may_pause(session) && i < tracker->changes.count; i++) {
		const struct code_change *change = &tracker->changes.items[i];

		if (!is_ripe(session, change))
			tracker->changes.items[count++] = *change;
		else if (is_held(session, change))
			process_tracker_postpone(tracker, change, time_ns);
		else
			tracee_insist_on_mappings(session->tracee);
	}
	tracker->changes.count = count;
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
	array_for_each(change, &session->tracker.changes)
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
	       process_tracker_is_alive(&session->tracker, tid))
		;
	return tid;
}

static int regain_thread(struct session *session, pid_t tid, struct cst_error **error)
{
	tracee_renew_tripwire(session->tracee, tid);
	if (session_attach(session, tid, error) < 0)
		return -1;
	return procfs_read_process(&session->tracker, tid, now_ns(), error);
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
	    store_new_files(session->store, &session->tracker.files, error) < 0)
		return -1;
	return session_start_tracing(session, error);
}

int session_keep_up(struct session *session, struct cst_error **error)
{
	struct fill fill;
	pid_t lost = next_lost_thread(session);

	if (!session->collector->is_running)
		return regroup(session, lost, error);
	if (lost || has_ripe_change(session) || must_widen(session))
		return cut(session, lost, error);
	if (!session_may_pause(session))
		session->tracker.changes.count = 0;
	if (collector_check(session->collector, &fill, error) < 0)
		return -1;
	for (int cpu = 0; CPU_COUNT(&fill.returned_cpus) && cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &fill.returned_cpus) &&
		    perf_set_revive(&session->sideband.events, cpu, error) < 0)
			return -1;
	session->next_check = fill.due;
	if (fill.is_due)
		return cut(session, 0, error);
	/* Writing can stall, so a command's backlog waits for a pause if one is going to come. */
	if (fill.has_backlog && (!session_may_pause(session) || fill.due == NEVER))
		return session_drain(session, error);
	return 0;
}

int session_copy_code(struct session *session, struct cst_error **error)
{
	const struct code_files *files = &session->tracker.files;
	uint64_t size = 0;

	if (!session->store || !tracee_is_all_stopped(session->tracee) ||
	    !request_traces_user(session->request))
		return 0;
	for (uint32_t id = session->store->next_file; id < files->next_id; id++)
		size += code_files_get(files, id)->status.st_size;
	/* Other processes would go on filling the sink, with nobody watching it. */
	if (size > QUICK_COPY_SIZE && session->collector->is_wide && session->collector->is_running)
		return cut(session, 0, error);
	return store_new_files(session->store, files, error);
}

int session_leave_command(struct session *session, struct cst_error **error)
{
	int result = collector_stop(session->collector,
				    pause_command(session) ? STOP_SINKS : STOP_UNITS, error);

	if (result == 0)
		result = session_read_sideband(session, error);
	settle_changes(session);
	tracee_release(session->tracee);
	return result;
}
