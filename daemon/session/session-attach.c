/* SPDX-License-Identifier: Apache-2.0 */
/* Finds what is to be traced, and sets the kernel to follow it. */
#include "common/util/text.h"
#include "daemon/session/session-private.h"

enum { MAX_ATTACH_ROUNDS = 16 };

int session_find_target(struct session *session, struct cst_error **error)
{
	const struct request *request = session->request;

	if (procfs_check(error) < 0)
		return -1;
	switch (request->scope) {
	case SCOPE_COMMAND:
		session->pid = session->child->pid;
		return 0;
	case SCOPE_PID:
		session->pid = procfs_process_of(request->pid, error);
		return session->pid < 0 ? -1 : 0;
	case SCOPE_CGROUP:
		return request->unit
			       ? cgroup_find_unit(&session->members.cgroup, request->unit, error)
			       : cgroup_find(&session->members.cgroup, request->cgroup, error);
	default:
		session->members.is_everyone = true;
		return 0;
	}
}

/* In this order, since trace buffers take all the memory that a user may still lock. */
static int attach_thread(struct session *session, pid_t tid, struct cst_error **error)
{
	struct collector *collector = session->collector;

	if (!session->sideband.is_wide && sideband_attach(&session->sideband, tid, error) < 0)
		return -1;
	if (!session->request->ring || session_traces_command(session))
		activity_attach(&session->activity, tid, &session->plan->cpus);
	return collector->is_wide ? 0 : collector->methods->attach(collector, tid, error);
}

/* Returns how many threads were new. It passes over one that has ended, or inherited the events. */
static int attach_new_threads(struct session *session, struct hash_map *seen, bool may_inherit,
			      struct cst_error **error)
{
	pid_list tids = { 0 };
	int count = procfs_list_threads(session->pid, &tids, error);

	for (size_t i = 0; i < tids.count && count >= 0; i++) {
		cleanup_error struct cst_error *cause = NULL;

		if (hash_map_find(seen, tids.items[i], 0))
			continue;
		if (!hash_map_put(seen, tids.items[i], 0))
			count = error_no_memory(error);
		else if (attach_thread(session, tids.items[i], &cause) == 0)
			count++;
		else if (cst_error_errno(cause) != ESRCH &&
			 !(may_inherit && cst_error_errno(cause) == EBUSY))
			count = error_move(error, &cause);
	}
	array_free(&tids);
	return count;
}

static int attach_process(struct session *session, uint64_t time_ns, struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map seen = { 0 };
	int count = attach_new_threads(session, &seen, false, error);

	if (count == 0)
		return error_set(error, CST_ERROR_NOT_FOUND, "process %d has ended", session->pid);
	for (int round = 1; count > 0 && round < MAX_ATTACH_ROUNDS; round++)
		count = attach_new_threads(session, &seen, true, error);
	return count < 0 ? -1
			 : members_add_process(&session->members, session->pid, time_ns, error);
}

static int attach_command(struct session *session, struct cst_error **error)
{
	session->collector->is_narrow =
		session->hold && session->collector->can_widen && !session->collector->is_wide;
	session->collector->starts_at_exec = !session->collector->is_wide;
	if (!roster_add(&session->members.roster, session->pid, 0))
		return error_no_memory(error);
	return attach_thread(session, session->pid, error);
}

/* Following several threads into a shared sink loses trace whenever two switch at once. */
static bool has_multiplied(pid_t pid)
{
	cleanup_free char *status = procfs_read(pid, "status");
	cleanup_free char *name = text_format("task/%d/children", pid);
	cleanup_free char *children = name ? procfs_read(pid, name) : NULL;

	return (status && !strstr(status, "\nThreads:\t1\n")) || (children && children[0]);
}

/* Reports on every process show when a stranger takes over an ID, and survive any exec. */
static int watch_everyone(struct session *session, struct cst_error **error)
{
	const struct collector *collector = session->collector;
	bool is_wanted = request_is_cpu_wide(session->request);

	if (!is_wanted && !perf_may_watch_cpu(session->plan->sources.items[0].device->cpu)) {
		session->members.roster.is_blind = true;
		return 0;
	}
	if (sideband_attach(&session->sideband, EVERY_THREAD, error) < 0)
		return -1;
	is_wanted |= session->request->scope == SCOPE_PID && collector->can_widen &&
		     (session->hold || has_multiplied(session->pid));
	is_wanted |=
		collector->can_widen && session->hold && plan_wants_whole_switches(session->plan);
	return is_wanted && !collector->is_wide
		       ? collector->methods->attach(session->collector, EVERY_THREAD, error)
		       : 0;
}

/* Reports are switched on before /proc is read, so that nothing falls between the two. */
int session_attach(struct session *session, struct cst_error **error)
{
	uint64_t time_ns = now_ns();

	if (watch_everyone(session, error) < 0)
		return -1;
	switch (session->request->scope) {
	case SCOPE_COMMAND:
		return attach_command(session, error);
	case SCOPE_PID:
		return attach_process(session, time_ns, error);
	case SCOPE_CGROUP:
		return members_review(&session->members, error);
	default:
		return procfs_read_all(&session->members.tracker, time_ns, error);
	}
}
