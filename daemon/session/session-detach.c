/* SPDX-License-Identifier: Apache-2.0 */
/* Copies a ring out, with all that its capture needs, to be saved while tracing goes on. */
#include "daemon/session/session-private.h"

static void free_collector_copy(struct collector *copy)
{
	if (!copy)
		return;
	free(copy->units);
	array_free(&copy->switches);
	free(copy);
}

DEFINE_CLEANUP(struct collector *, free_collector_copy)

/* It has the facts about the trace, and no way to the hardware. */
static struct collector *copy_collector(const struct collector *collector)
{
	CLEANUP(free_collector_copy) struct collector *copy = malloc(sizeof(*copy));
	size_t size = collector->plan->sources.count * sizeof(*collector->units);

	if (!copy)
		return NULL;
	*copy = *collector;
	copy->methods = NULL;
	copy->gauges = NULL;
	copy->hotplug = NULL;
	copy->switches = (history_log){ 0 };
	if (!(copy->units = malloc(size)))
		return NULL;
	memcpy(copy->units, collector->units, size);
	array_for_each(event, &collector->switches)
		if (!array_append(&copy->switches, *event))
			return NULL;
	return TAKE(copy);
}

/* The copy takes over the capture that the session had begun, if any. */
static struct session *new_copy(struct session *session)
{
	struct session *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = (struct session){
		.is_copy = true,
		.is_frozen = true,
		.request = session->request,
		.options = session->options,
		.pid = session->pid,
		.trace_path = session->trace_path,
		.plan = session->plan,
		.kernel = session->kernel,
		.code_watch = session->code_watch,
		.kernel_watch = session->kernel_watch,
		.sideband = { .lost = session->sideband.lost,
			      .escapes = session->sideband.escapes },
		.crash = session->crash,
		.early_clock = session->early_clock,
		.drain_time = session->drain_time,
		.has_outrun_disk = session->has_outrun_disk,
		.has_forgotten = session->has_forgotten,
		.pauses = session->pauses,
		.store = TAKE(session->store),
		.backlog = TAKE(session->backlog),
		.ring = TAKE(session->batch),
	};
	session_name_writer(session);
	session->pauses = (window_list){ 0 };
	session->crash = (struct crash){ 0 };
	session->drain_time = session->next_file = 0;
	return copy;
}

static int begin_next_capture(struct session *session, const struct session_output *output,
			      struct cst_error **error)
{
	session->options.output = output;
	if (!output)
		return 0;
	session->store = store_begin(output, session->plan, error);
	return session->store ? session_start_backlog(session, error) : -1;
}

struct session *session_detach(struct session *session, const struct session_output *next,
			       uint64_t *resumed, struct cst_error **error)
{
	CLEANUP(session_abandon) struct session *copy = NULL;
	CLEANUP(clock_trace_free) struct clock_trace *clock = NULL;

	session->is_frozen = true;
	sync_keeper_switch(session->sync_keeper, false);
	if (collector_stop(session->collector, STOP_SINKS, error) < 0 ||
	    session_hand_over(session, error) < 0 || session_read_ring(session, error) < 0)
		return NULL;
	copy = new_copy(session);
	if (!copy || !(copy->collector = copy_collector(session->collector)) ||
	    !members_copy(&copy->members, &session->members)) {
		error_no_memory(error);
		return NULL;
	}
	clock = session_trace_clock(session);
	if (session_resume(session, error) < 0 || begin_next_capture(session, next, error) < 0)
		return NULL;
	*resumed = now_ns();
	copy->ring_clock = session_settle_clock(session, clock);
	return TAKE(copy);
}

void session_free_copy(struct session *copy)
{
	backlog_finish(copy->backlog, NULL);
	store_free(copy->store);
	trace_batch_free(copy->ring);
	free_collector_copy(copy->collector);
	members_free(&copy->members);
	array_free(&copy->pauses);
	free(copy);
}
