/* SPDX-License-Identifier: Apache-2.0 */
/* Turns what a session holds into a capture. */
#include "daemon/backend/trace-scan.h"
#include "daemon/session/session-private.h"

/* What a look through the trace finds. */
struct census {
	const struct hash_map *wanted; /* the threads that count, or NULL for all */
	bool is_thorough; /* or else one instruction of each source is enough */
	struct hash_map threads;
	int32_t last_tid;
	bool has_instructions, has_memory;
	uint64_t first_ticks, last_ticks;
};

static void census_free(struct census *census)
{
	hash_map_free(&census->threads);
}

static bool count_sighting(void *context, const struct sighting *sighting)
{
	struct census *census = context;

	if (sighting->element->kind == ELEMENT_TIMESTAMP && sighting->element->value) {
		census->first_ticks = MIN(census->first_ticks, sighting->element->value);
		census->last_ticks = MAX(census->last_ticks, sighting->element->value);
	}
	if (!element_shows_instructions(sighting->element) ||
	    (census->has_instructions && sighting->tid == census->last_tid) ||
	    (census->wanted && !hash_map_find(census->wanted, sighting->tid, 0)))
		return true;
	census->has_instructions = true;
	census->last_tid = sighting->tid;
	census->has_memory &= hash_map_put(&census->threads, sighting->tid, 0) != NULL;
	return census->is_thorough;
}

static bool list_threads(const struct process_tracker *tracker, struct hash_map *threads)
{
	array_for_each(process, &tracker->processes)
		array_for_each(event, &(*process)->log)
			if (!hash_map_put(threads, event->tid, 0))
				return false;
	return true;
}

static int take_census(struct session *session, struct census *census,
		       struct session_summary *summary, struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map known = { 0 };
	const struct plan *plan = session->plan;

	if (session_shows_only_known_threads(session) && !list_threads(&session->tracker, &known))
		return error_no_memory(error);
	for (size_t i = 0; i < plan->sources.count; i++) {
		int result;

		census->wanted = session_shows_only_known_threads(session) ? &known : NULL;
		census->has_instructions = false;
		result = trace_scan(session->collector, &session->store->spool, i, count_sighting,
				    census, error);
		census->wanted = NULL;
		if (result < 0)
			return -1;
		summary->has_instructions |= census->has_instructions;
		/* A command or a process need not have run on every CPU. */
		if (!census->has_instructions && session->request->scope == SCOPE_ALL)
			CPU_SET(plan->sources.items[i].device->cpu, &summary->silent_cpus);
		if (summary->has_instructions && !census->is_thorough)
			break;
	}
	return census->has_memory ? 0 : error_no_memory(error);
}

static bool has_thread(const struct tracked_process *process, const struct hash_map *threads)
{
	array_for_each(event, &process->log)
		if (hash_map_find(threads, event->tid, 0))
			return true;
	return false;
}

static bool is_subject(const struct tracked_process *process, pid_t subject)
{
	array_for_each(event, &process->log)
		if (event->tid == subject)
			return true;
	return process->pid == subject;
}

/* Of a whole machine, only the processes that are in the trace are worth their code. */
static int store_processes(struct session *session, const struct session_snapshot *snapshot,
			   const struct hash_map *traced, struct cst_error **error)
{
	bool takes_all = session->request->scope != SCOPE_ALL || !session->plan->has_thread_ids ||
			 snapshot->without_trace ||
			 sink_framing(session->plan, 0) == CST_FRAMING_TPIU;

	session->store->manifest.main_pid = session->pid;
	array_for_each(item, &session->tracker.processes) {
		const struct tracked_process *process = *item;
		bool is_main = snapshot->subject && is_subject(process, snapshot->subject);

		if (is_main)
			session->store->manifest.main_pid = process->pid;
		if ((takes_all || is_main || has_thread(process, traced)) &&
		    store_process(session->store, &session->tracker, process,
				  takes_all && !session->has_forgotten, error) < 0)
			return -1;
	}
	return 0;
}

static void sync_clock(struct session *session)
{
	struct clock_reading reading;

	if (plan_fears_lockup(session->plan))
		return;
	reading = clock_read(session->collector);
	session->store->manifest.clock = clock_sync(&session->clock, &reading);
	if (session->store->manifest.clock.is_known || reading.count >= session->clock.count)
		session->clock = reading;
}

static void sum_up(const struct session *session, struct session_summary *summary)
{
	const struct store *store = session->store;

	summary->bytes = store->spool.size;
	summary->fragments = store->spool.fragments.count;
	summary->missing_images = store->missing_images;
	summary->lost_events = session->sideband.lost;
	summary->has_collided = session->collector->has_collided;
	summary->end = session->end;
	if (store->spool.state != SPOOL_OPEN)
		summary->end = store->spool.state == SPOOL_AT_LIMIT ? SESSION_SIZE_LIMIT
								    : SESSION_DISK_FULL;
	summary->span = (struct window){ now_ns(), 0 };
	array_for_each(fragment, &store->spool.fragments) {
		summary->has_wrapped |= fragment->wrapped;
		summary->losses += fragment->truncated;
		summary->losses +=
			fragment->wrapped && (fragment->offset || !session->request->ring);
		summary->span.begin = MIN(summary->span.begin, fragment->window.begin);
		summary->span.end = MAX(summary->span.end, fragment->window.end);
	}
	summary->span.end = MAX(summary->span.begin, summary->span.end);
}

static void find_span(struct session *session, const struct census *census,
		      struct session_summary *summary)
{
	struct trace_clock *stored = &session->store->manifest.clock;
	struct trace_clock clock = stored->is_known ? *stored : session->early_clock;

	summary->is_span_exact = clock.is_known && census->is_thorough && census->last_ticks;
	if (!summary->is_span_exact)
		return;
	/*
	 * An early clock has drifted by now, but the kernel is traced right up to the stop. That is
	 * close enough to show times by, though not to tell which user code was mapped.
	 */
	if (!stored->is_known)
		clock.zero += summary->span.end - trace_clock_to_ns(&clock, census->last_ticks);
	if (!request_traces_user(session->request))
		*stored = clock;
	summary->span = (struct window){ trace_clock_to_ns(&clock, census->first_ticks),
					 trace_clock_to_ns(&clock, census->last_ticks) };
}

static int begin_store(struct session *session, const struct session_output *output,
		       struct cst_error **error)
{
	if (session->store && !output)
		return 0;
	if (!(output = output ?: session->options.output))
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "a snapshot needs an output");
	store_free(session->store);
	session->store = store_begin(output, session->plan, error);
	return session->store ? 0 : -1;
}

static int collect_trace(struct session *session, struct census *census,
			 struct session_summary *summary, struct cst_error **error)
{
	if (session_drain(session, error) < 0)
		return -1;
	/* The end of a ring is what matters, and that is what did not fit. */
	if (session->request->ring && session->store->spool.state == SPOOL_DISK_FULL)
		return error_from_errno(error, ENOSPC, "cannot write the trace");
	sync_clock(session);
	session_set_urgent(session, false);
	return take_census(session, census, summary, error);
}

int session_collect(struct session *session, const struct session_snapshot *snapshot,
		    struct session_summary *summary, struct cst_error **error)
{
	const struct session_snapshot given = snapshot ? *snapshot : (struct session_snapshot){ 0 };
	__attribute__((cleanup(census_free))) struct census census = {
		.is_thorough = session->request->scope == SCOPE_ALL || snapshot,
		.has_memory = true,
		.first_ticks = UINT64_MAX,
	};
	bool has_trace = !given.without_trace && sink_framing(session->plan, 0) != CST_FRAMING_TPIU;

	*summary = (struct session_summary){ .has_trace = has_trace };
	if (session_freeze(session, error) < 0 || session_read_sideband(session, error) < 0 ||
	    begin_store(session, given.output, error) < 0)
		return -1;
	session->store->omits_user_code |= given.without_trace;
	if ((has_trace && collect_trace(session, &census, summary, error) < 0) ||
	    store_processes(session, &given, &census.threads, error) < 0 ||
	    store_kernel(session->store, &session->kernel, error) < 0 ||
	    store_finish(session->store, session->collector, error) < 0)
		return -1;
	array_for_each(process, &session->tracker.processes)
		if (given.subject && (*process)->pid == given.subject)
			summary->has_subject |= has_thread(*process, &census.threads);
	summary->has_subject |= given.subject && hash_map_find(&census.threads, given.subject, 0);
	sum_up(session, summary);
	find_span(session, &census, summary);
	return session_describe(session, summary, error);
}

struct manifest *session_manifest(struct session *session)
{
	return &session->store->manifest;
}

int session_commit(struct session *session, struct cst_error **error)
{
	int result = capture_dir_commit(session->store->dir, &session->store->manifest, error);

	store_free(TAKE(session->store));
	return result;
}
