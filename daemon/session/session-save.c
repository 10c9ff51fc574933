/* SPDX-License-Identifier: Apache-2.0 */
/* Turns what a session holds into a capture. */
#include "daemon/backend/trace-scan.h"
#include "daemon/session/session-private.h"

/* What a look through the trace finds. */
struct census {
	bool is_thorough; /* or else one instruction of each source is enough */
	struct hash_map threads;
	int32_t last_tid;
	bool has_instructions, has_memory;
	uint64_t first_ticks, last_ticks;
	int32_t subject; /* the thread that the capture is about, or 0 */
	uint64_t subject_ticks; /* its first timestamp */
	uint64_t source_ticks; /* the first timestamp of the source that is being read */
	bool source_has_subject;
	uint64_t cut_ticks; /* a CPU's own ring may have lost some of the subject before this */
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
		census->source_ticks = MIN(census->source_ticks, sighting->element->value);
		if (sighting->tid == census->subject) {
			census->subject_ticks =
				MIN(census->subject_ticks, sighting->element->value);
			census->source_has_subject = true;
		}
	}
	if (!element_shows_instructions(sighting->element) ||
	    (census->has_instructions && sighting->tid == census->last_tid))
		return true;
	census->has_instructions = true;
	census->last_tid = sighting->tid;
	census->has_memory &= hash_map_put(&census->threads, sighting->tid, 0) != NULL;
	return census->is_thorough;
}

static bool has_wrapped_alone(const struct session *session, size_t source)
{
	size_t sink = session->plan->sources.items[source].sink;

	array_for_each(fragment, &session->store->spool.fragments)
		if (fragment->buffer == sink)
			return fragment->wrapped && sink_source_count(session->plan, sink) == 1;
	return false;
}

static int take_census(struct session *session, struct census *census,
		       struct session_summary *summary, struct cst_error **error)
{
	const struct plan *plan = session->plan;

	for (size_t i = 0; i < plan->sources.count; i++) {
		census->has_instructions = census->source_has_subject = false;
		census->source_ticks = UINT64_MAX;
		if (trace_scan(session->collector, &session->store->spool, i, count_sighting,
			       census, error) < 0)
			return -1;
		if (census->source_has_subject && has_wrapped_alone(session, i))
			census->cut_ticks = MAX(census->cut_ticks, census->source_ticks);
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

/* Of a machine or a control group, only the processes that are in the trace are worth their code.
 */
static int store_processes(struct session *session, const struct session_snapshot *snapshot,
			   const struct hash_map *traced, struct cst_error **error)
{
	bool takes_all = !request_is_cpu_wide(session->request) || !session->plan->has_thread_ids ||
			 snapshot->without_trace ||
			 sink_framing(session->plan, 0) == CST_FRAMING_TPIU;
	pid_t subject = session->store->manifest.crash.pid ?: snapshot->trigger.pid;

	session->store->manifest.main_pid = session->pid;
	array_for_each(item, &session->members.tracker.processes) {
		const struct tracked_process *process = *item;
		bool is_main = process->pid == subject;

		if (is_main && (!session->pid || snapshot->crash))
			session->store->manifest.main_pid = process->pid;
		if ((takes_all || is_main || has_thread(process, traced)) &&
		    store_process(session->store, &session->members.tracker, process,
				  takes_all && !session->has_forgotten, error) < 0)
			return -1;
	}
	return 0;
}

static int store_code(struct session *session, bool has_user_code, struct cst_error **error)
{
	const struct code_sources sources = { &session->members.tracker,
					      has_user_code ? session->code_watch : NULL,
					      session->kernel_watch,
					      trace_path_root(session->trace_path) };

	return store_changed_code(session->store, &sources, error);
}

static void sum_up(const struct session *session, struct session_summary *summary)
{
	const struct store *store = session->store;

	summary->bytes = store->spool.size;
	summary->fragments = store->spool.fragments.count;
	summary->missing_images = store->missing_images;
	summary->lost_events = session->sideband.lost;
	summary->has_collided = session->collector->has_collided;
	summary->has_lost_cpu = session->collector->has_ever_lost_cpu;
	summary->escapes = session->sideband.escapes;
	summary->has_outrun_disk = session->has_outrun_disk;
	summary->was_pausing = session->collector->drains_are_paused;
	summary->end = session->end;
	if (store->spool.state != SPOOL_OPEN)
		summary->end = store->spool.state == SPOOL_AT_LIMIT ? SESSION_SIZE_LIMIT
								    : SESSION_DISK_FULL;
	summary->span = (struct window){ now_ns(), 0 };
	array_for_each(fragment, &store->spool.fragments) {
		summary->has_wrapped |= fragment->wrapped;
		summary->losses += fragment->truncated;
		summary->losses +=
			fragment->wrapped &&
			(!session->request->ring || (fragment->offset && summary->has_collided));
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
	summary->subject_begin =
		census->subject_ticks == UINT64_MAX
			? NEVER
			: trace_clock_to_ns(&clock, MAX(census->subject_ticks, census->cut_ticks));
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
	if (session_drain_last(session, error) < 0)
		return -1;
	/* The end of a ring is what matters, and that is what did not fit. */
	if (session->request->ring && session->store->spool.state == SPOOL_DISK_FULL)
		return error_from_errno(error, ENOSPC, "cannot write the trace");
	session_set_urgent(session, false);
	return take_census(session, census, summary, error);
}

/* A crash takes the place of a trigger only if it came after that, and before the ring stopped. */
static struct crash choose_crash(const struct session *session,
				 const struct session_snapshot *snapshot)
{
	const struct crash *crash = snapshot->crash ?: &session->crash;
	uint64_t trigger = snapshot->trigger.time_ns;

	if (trigger && (crash->time_ns < trigger || crash->time_ns > session->collector->stopped))
		return (struct crash){ 0 };
	return *crash;
}

static int finish_run(struct session *session, struct cst_error **error)
{
	if (session->is_copy)
		return backlog_finish(TAKE(session->backlog), error);
	if (session_freeze(session, error) < 0 || session_read_sideband(session, error) < 0 ||
	    session_hand_over(session, error) < 0)
		return -1;
	session_read_crashes(session);
	return backlog_finish(TAKE(session->backlog), error);
}

int session_collect(struct session *session, const struct session_snapshot *snapshot,
		    struct session_summary *summary, struct cst_error **error)
{
	const struct session_snapshot given = snapshot ? *snapshot : (struct session_snapshot){ 0 };
	__attribute__((cleanup(census_free))) struct census census = {
		.is_thorough = request_is_cpu_wide(session->request) || snapshot,
		.has_memory = true,
		.first_ticks = UINT64_MAX,
		.subject = given.crash ? given.crash->tid : given.trigger.tid,
		.subject_ticks = UINT64_MAX,
	};
	bool has_trace = !given.without_trace && sink_framing(session->plan, 0) != CST_FRAMING_TPIU;

	*summary = (struct session_summary){ .has_trace = has_trace };
	if (finish_run(session, error) < 0 || begin_store(session, given.output, error) < 0)
		return -1;
	session->store->omits_user_code |= given.without_trace;
	session->store->manifest.crash = choose_crash(session, &given);
	session->store->manifest.trigger = given.trigger;
	if ((has_trace && collect_trace(session, &census, summary, error) < 0) ||
	    store_processes(session, &given, &census.threads, error) < 0 ||
	    store_kernel(session->store, &session->kernel, error) < 0 ||
	    store_code(session, !given.without_trace, error) < 0 ||
	    store_finish(session->store, session->collector, &session->pauses, error) < 0)
		return -1;
	summary->has_subject = census.subject && hash_map_find(&census.threads, census.subject, 0);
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
	session->drain_time = 0;
	return result;
}
