/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the traced program from running while nothing can be traced. */
#include <sys/prctl.h>

#include "daemon/session/session-private.h"

/* Time enough to take a free lock. */
#define SHORT_PATIENCE (2 * MILLISECOND)
#define RETRY_DELAY (200 * MICROSECOND)

enum {
	MAX_RETRIES = 4,
	/* The kernel stops real-time threads that leave the others less than a twentieth. */
	PAUSE_PER_REST = 8,
};

/*
 * khugepaged locks a process's memory while it gathers large pages, and a pause that preempted it
 * would wait for that lock in vain. So they are allowed only within pauses, where it cannot run.
 */
static void allow_large_pages(const struct session *session, bool are_allowed)
{
	if (session->may_use_large_pages)
		prctl(PR_SET_THP_DISABLE, (long)!are_allowed, 0L, 0L, 0L);
}

void session_open_hold(struct session *session)
{
	cleanup_error struct cst_error *why = NULL;
	bool is_wanted = request_pauses(session->request) &&
			 (!session->request->ring || session_traces_command(session));

	if (is_wanted && (session->hold = hold_new(&session->plan->cpus, &why)) &&
	    session_watch_fd(session, hold_fd(session->hold), &why) < 0)
		hold_free(TAKE(session->hold));
	if (why)
		session_note(session,
			     "nothing can be paused (%s), so a run that outgrows the buffer will "
			     "have gaps; run it as root, or with 'ulimit -r' at 3 or more",
			     cst_error_message(why));
	session->collector->drains_are_paused = session->hold;
	session->may_use_large_pages =
		session->hold && prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L) == 0;
	allow_large_pages(session, false);
	session_name_writer(session);
}

void session_name_writer(struct session *session)
{
	if (session->hold)
		hold_set_helper(session->hold,
				session->backlog ? backlog_thread(session->backlog) : NULL);
}

static bool moves_filters_by_hand(const struct session *session)
{
	array_for_each(filter, session->plan->filters)
		if (filter->path && !session->collector->methods->kernel_places_filters)
			return true;
	return false;
}

/* Without a clock, only the end of a fragment can separate old code from new at one address. */
static unsigned int choose_trap(const struct session *session)
{
	bool needs_order =
		!clock_reading_is_usable(&session->clock) && request_traces_user(session->request);
	/* A breakpoint too must be in place before its code runs. */
	bool places_code = moves_filters_by_hand(session) || session->call_watch;

	return (session->collector->is_narrow ? TRAP_FIRST_THREAD : 0) |
	       (session->awaits_exec || needs_order ? TRAP_EXECS : 0) |
	       (places_code || needs_order ? TRAP_MAPPINGS : 0);
}

/* If it cannot be set, what it would have caught in time is marked as a loss. */
void session_set_trap(struct session *session)
{
	unsigned int trap =
		session->hold && session_traces_command(session) ? choose_trap(session) : 0;

	/* A trap that is set anew would miss the threads that have been started since. */
	if (trap == session->trap || (trap && session->trap))
		return;
	session->trap = trap;
	hold_set_trap(session->hold, session->pid, trap);
}

static void take(struct session *session)
{
	/* Under perf, two CPUs that leave a shared sink at the same instant can lose its trace. */
	hold_take(session->hold, members_priority(&session->members),
		  plan_shares_sinks(session->plan) && !session->collector->is_wide);
	session->is_paused = true;
}

/*
 * Any thread can have been preempted with a lock too. So this first does something
 * that takes the same locks as a drain, and if that blocks, lets the thread go on for a moment.
 */
int session_pause(struct session *session, struct cst_error **error)
{
	for (int retries = 0; session->hold && !session->is_paused; retries++) {
		bool may_retry;

		take(session);
		may_retry = retries < MAX_RETRIES && !hold_was_sprung(session->hold);
		hold_set_patience(session->hold, may_retry ? SHORT_PATIENCE : 0);
		allow_large_pages(session, true);
		activity_read(&session->activity);
		if (session_read_sideband(session, error) < 0)
			return -1;
		hold_set_patience(session->hold, 0);
		if (may_retry && !hold_is_intact(session->hold)) {
			session_unpause(session);
			nanosleep(&(struct timespec){ .tv_nsec = RETRY_DELAY }, NULL);
		}
	}
	return 0;
}

/* A time of throttling swallows the pauses within it. */
static void note_pause(window_list *pauses, struct window pause)
{
	while (pauses->count && pauses->items[pauses->count - 1].end > pause.begin) {
		pauses->count--;
		pause.begin = MIN(pause.begin, pauses->items[pauses->count].begin);
	}
	if (pauses->count < MAX_MANIFEST_ITEMS)
		(void)array_append(pauses, pause);
}

/* A drain can cut a rest short, and then the remainder is still owed. */
static void owe_rest(struct session *session, struct window pause)
{
	uint64_t owed = session->rest_until - MIN(session->rest_until, pause.begin);

	owed += (pause.end - pause.begin) / PAUSE_PER_REST;
	session->rest_until = pause.end + MIN(owed, SECOND / PAUSE_PER_REST);
}

void session_unpause(struct session *session)
{
	struct window pause;

	if (!session->is_paused)
		return;
	session->is_paused = false;
	allow_large_pages(session, false);
	if (session->backlog)
		backlog_demote(session->backlog);
	pause = hold_release(session->hold);
	owe_rest(session, pause);
	/* Before its exec and after its exit, there is no program to charge. */
	if (pause.begin > session->began && session->members.tracker.by_pid.count)
		note_pause(&session->pauses, pause);
}

/* The first use of CPU bandwidth patches the kernel, whose code has been saved already. */
static void open_throttle(struct session *session)
{
	pid_list pids = { 0 };
	bool has_memory;

	session->has_tried_throttle = true;
	if (!session->pid || session->request->kernel)
		return;
	has_memory = array_append(&pids, session->pid);
	hash_map_for_each(process, &session->members.tracker.by_pid)
		has_memory &=
			(pid_t)process->key == session->pid || array_append(&pids, process->key);
	if (has_memory)
		session->throttle = throttle_new(&pids);
	array_free(&pids);
}

bool session_throttle(struct session *session, bool is_on)
{
	if (is_on && !session->has_tried_throttle)
		open_throttle(session);
	if (is_on == !!session->throttled_since)
		return true;
	if (!session->throttle || !throttle_set(session->throttle, is_on))
		return false;
	if (!is_on)
		note_pause(&session->pauses, (struct window){ session->throttled_since, now_ns() });
	session->throttled_since = is_on ? now_ns() : 0;
	return true;
}

void session_close_hold(struct session *session)
{
	session_throttle(session, false);
	session_unpause(session);
	allow_large_pages(session, true);
	hold_free(TAKE(session->hold));
	throttle_free(TAKE(session->throttle));
	session->trap = 0;
}
