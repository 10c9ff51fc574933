/* SPDX-License-Identifier: Apache-2.0 */
/* The way of trace from the sinks to the store: into memory, rid of strangers, and to the disk. */
#include "daemon/session/session-private.h"

static int drain_into(struct session *session, struct spool *spool, struct cst_error **error)
{
	struct collector *collector = session->collector;
	uint64_t start = now_ns();

	session->has_undrained = collector->is_running;
	/* A change of code must not end up in the middle of a long fragment. */
	if (collector->methods->drain(collector, spool, session->members.tracker.last_change,
				      error) < 0)
		return -1;
	session->drain_time += now_ns() - start;
	return 0;
}

static bool has_only_strangers(const struct session *session)
{
	return session_meets_strangers(session) && session->activity_at_start != ACTIVITY_UNKNOWN &&
	       !session->collector->is_running &&
	       session->activity_at_start == activity_read(&session->activity);
}

/* Without the reports that were missed, some of the program's trace is not recognised. */
static void note_misses(struct session *session)
{
	size_t misses = session->sideband.escapes +
			(session_meets_strangers(session) ? session->sideband.lost : 0);

	session->batch->ends_in_loss |= misses > session->misses_noted;
	session->misses_noted = misses;
}

static int fill_batch(struct session *session, struct cst_error **error)
{
	if (session_read_sideband(session, error) < 0)
		return -1;
	session->batch = session->backlog ? backlog_new_batch(session->backlog, error)
					  : trace_batch_new(session->plan, error);
	if (!session->batch)
		return -1;
	note_misses(session);
	if (!has_only_strangers(session))
		return drain_into(session, &session->batch->spool, error);
	session->has_undrained = false;
	return 0;
}

static int scrub(struct session *session, const struct trace_clock *clock, struct cst_error **error)
{
	struct trace_batch *raw = session->batch;

	session->batch = trace_batch_scrub(raw, session->collector, &session->members.roster, clock,
					   session->is_paused ? session->hold : NULL, error);
	if (session->backlog)
		backlog_recycle(session->backlog, raw);
	else
		trace_batch_free(raw);
	return session->batch ? 0 : -1;
}

/* Only the clock can tell the program from a stranger that had the same ID. */
static struct trace_clock clock_for_scrubbing(struct session *session)
{
	const struct roster *roster = &session->members.roster;
	struct clock_reading reading;

	if (!(roster->has_handover || roster->is_blind) || session->collector->is_running ||
	    !session->batch->spool.size)
		return (struct trace_clock){ 0 };
	reading = clock_read(session->collector);
	return clock_sync(&session->clock, &reading);
}

int session_drain(struct session *session, struct cst_error **error)
{
	struct trace_clock clock;

	if (!session->backlog || !session->has_undrained)
		return 0;
	if (session_hand_over(session, error) < 0 || fill_batch(session, error) < 0)
		return -1;
	if (!session_meets_strangers(session))
		return 0;
	clock = clock_for_scrubbing(session);
	return scrub(session, &clock, error);
}

/* Of a whole machine, most files are never needed. A command's are, and it may write over them. */
static bool hand_over_files(struct session *session)
{
	const struct code_files *files = &session->members.tracker.files;

	if (!session_traces_command(session) || !request_traces_user(session->request))
		return true;
	while (session->next_file < files->next_id)
		if (!backlog_add_file(session->backlog,
				      code_files_get(files, session->next_file++)))
			return false;
	return true;
}

int session_hand_over(struct session *session, struct cst_error **error)
{
	if (!session->backlog)
		return 0;
	if (session->batch && !backlog_add_batch(session->backlog, TAKE(session->batch)))
		session->has_outrun_disk = true;
	return hand_over_files(session) ? 0 : error_no_memory(error);
}

struct clock_trace *session_trace_clock(struct session *session)
{
	return plan_fears_lockup(session->plan) ? NULL : clock_trace_take(session->collector);
}

struct trace_clock session_settle_clock(struct session *session, struct clock_trace *trace)
{
	struct clock_reading reading = clock_trace_read(trace, session->collector);
	struct trace_clock clock = clock_sync(&session->clock, &reading);

	if (clock.is_known || reading.count >= session->clock.count)
		session->clock = reading;
	return clock;
}

static struct trace_clock read_clock(struct session *session)
{
	CLEANUP(clock_trace_free) struct clock_trace *trace = session_trace_clock(session);

	return session_settle_clock(session, trace);
}

int session_read_ring(struct session *session, struct cst_error **error)
{
	if (session_meets_strangers(session) && members_review(&session->members, error) < 0)
		return -1;
	return session->has_undrained ? fill_batch(session, error) : 0;
}

/* Nothing waits now, so trace that needs no scrubbing goes straight to the disk. */
static int store_directly(struct session *session, struct cst_error **error)
{
	struct spool *spool = &session->store->spool;

	if (session->has_undrained && drain_into(session, spool, error) < 0)
		return -1;
	for (size_t sink = 0; sink < spool->files.count; sink++)
		if (session->sideband.escapes > session->misses_noted)
			spool_note_loss(spool, sink);
	session->store->manifest.clock = read_clock(session);
	return 0;
}

/* Takes the session's batch, if it has one. */
static int store_batch(struct session *session, struct trace_clock clock, struct cst_error **error)
{
	CLEANUP(trace_batch_free) struct trace_batch *batch = NULL;

	session->store->manifest.clock = clock;
	if (session->batch && session_meets_strangers(session) && scrub(session, &clock, error) < 0)
		return -1;
	batch = TAKE(session->batch);
	return batch ? store_add_batch(session->store, batch, error) : 0;
}

static int store_rest(struct session *session, struct cst_error **error)
{
	if (session->is_copy) {
		session->batch = TAKE(session->ring);
		return store_batch(session, session->ring_clock, error);
	}
	if (!session_meets_strangers(session))
		return store_directly(session, error);
	if (session_read_ring(session, error) < 0)
		return -1;
	return store_batch(session, read_clock(session), error);
}

int session_drain_last(struct session *session, struct cst_error **error)
{
	return store_rest(session, error) < 0 ? -1 : store_trim_ring(session->store, 1, error);
}
