/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/members.h"

#include "daemon/hw/clock.h"

bool members_have(const struct members *members, pid_t pid, pid_t tid)
{
	return members->is_everyone || roster_has(&members->roster, tid) ||
	       process_tracker_find(&members->tracker, pid);
}

/* With a @joined of 0, the process has been a member since before tracing began. */
static int enrol(struct members *members, pid_t pid, uint64_t time_ns, uint64_t joined,
		 struct cst_error **error)
{
	const struct tracked_process *process;

	if (procfs_read_process(&members->tracker, pid, time_ns, error) < 0)
		return -1;
	if (!(process = process_tracker_find(&members->tracker, pid)))
		return 0;
	members->spans_namespaces |= procfs_is_in_other_namespace(pid);
	hash_map_for_each(thread, &process->threads)
		if (!(joined ? roster_adopt : roster_add)(&members->roster, thread->key, joined))
			return error_no_memory(error);
	return 0;
}

int members_add_process(struct members *members, pid_t pid, uint64_t time_ns,
			struct cst_error **error)
{
	return enrol(members, pid, time_ns, 0, error);
}

static void dismiss(struct members *members, pid_t pid, uint64_t time_ns)
{
	const struct tracked_process *process = process_tracker_find(&members->tracker, pid);

	if (!process)
		return;
	hash_map_for_each(thread, &process->threads)
		roster_remove(&members->roster, thread->key, time_ns);
	process_tracker_end(&members->tracker, pid, now_ns());
}

/* Nothing says when it left, so it is taken to have left just after it was last seen. */
static void dismiss_leavers(struct members *members)
{
	array_for_each(process, &members->tracker.processes)
		if (!(*process)->death && cgroup_has(&members->cgroup, (*process)->pid) == 0)
			dismiss(members, (*process)->pid, members->last_review);
}

int members_review(struct members *members, struct cst_error **error)
{
	uint64_t now = now_ns();
	pid_list pids = { 0 };
	int result = 0;

	if (!members->cgroup.directory)
		return 0;
	dismiss_leavers(members);
	if (!cgroup_list(&members->cgroup, &pids))
		result = error_no_memory(error);
	array_for_each(pid, &pids)
		if (result == 0 && *pid != getpid() && !members_have(members, *pid, *pid))
			result = enrol(members, *pid, now, members->last_review ? now : 0, error);
	array_free(&pids);
	members->last_review = now;
	return result;
}

static bool note_fork(struct members *members, const struct thread_record *record)
{
	const struct history_event *event = &record->event;

	if (!members_have(members, event->parent, record->parent_tid)) {
		roster_remove(&members->roster, event->tid, event->time_ns);
		return true;
	}
	members->births++;
	if (event->pid == event->tid && !members->spans_namespaces)
		members->spans_namespaces = procfs_is_in_other_namespace(event->pid);
	return roster_add(&members->roster, event->tid, event->time_ns) &&
	       process_tracker_add(&members->tracker, event);
}

/* systemd and container runtimes move a process into its group just before it execs. */
static bool note_exec(struct members *members, const struct history_event *event)
{
	bool was_member = members_have(members, event->pid, event->tid);
	int is_inside = members->cgroup.directory ? cgroup_has(&members->cgroup, event->pid) : -1;

	if (is_inside == 0)
		dismiss(members, event->pid, event->time_ns);
	if (is_inside == 0 || (is_inside < 0 && !was_member))
		return true;
	/* The kernel has just reported an exit of the only thread, and yet it goes on. */
	if (roster_has_exited(&members->roster, event->tid) &&
	    !process_tracker_find(&members->tracker, event->pid) &&
	    !array_append(&members->detached, event->tid))
		return false;
	return (was_member ? roster_add : roster_adopt)(&members->roster, event->tid,
							event->time_ns) &&
	       process_tracker_add(&members->tracker, event);
}

bool members_note(struct members *members, const struct thread_record *record)
{
	const struct history_event *event = &record->event;

	if (members->is_everyone)
		return process_tracker_add(&members->tracker, event);
	if (event->kind == HISTORY_FORK)
		return note_fork(members, record);
	if (event->kind == HISTORY_EXEC)
		return note_exec(members, event);
	if (members_have(members, event->pid, event->tid) &&
	    !process_tracker_add(&members->tracker, event))
		return false;
	return event->kind != HISTORY_EXIT ||
	       roster_note_exit(&members->roster, event->tid, event->time_ns);
}

int members_priority(const struct members *members)
{
	struct sched_param parameters;
	int highest = 0;

	hash_map_for_each(entry, &members->tracker.by_pid) {
		const struct tracked_process *process = entry->pointer;

		hash_map_for_each(thread, &process->threads)
			if (sched_getparam(thread->key, &parameters) == 0)
				highest = MAX(highest, parameters.sched_priority);
	}
	return highest;
}

static void add_cpu_of(pid_t tid, cpu_set_t *cpus)
{
	enum { FIELDS_BEFORE_CPU = 37 };
	cleanup_free char *line = procfs_read(tid, "stat");
	const char *field = line ? strrchr(line, ')') : NULL;

	if (!field || strncmp(field, ") R", 3) != 0)
		return;
	for (int i = 0; field && i < FIELDS_BEFORE_CPU; i++)
		field = strchr(field + 1, ' ');
	if (field)
		CPU_SET(strtoul(field, NULL, 10), cpus);
}

void members_find_cpus(const struct members *members, cpu_set_t *cpus)
{
	enum { MOST_THREADS = 32 };
	size_t count = 0;

	hash_map_for_each(entry, &members->tracker.by_pid)
		count += ((const struct tracked_process *)entry->pointer)->threads.count;
	memset(cpus, count > MOST_THREADS ? 0xff : 0, sizeof(*cpus));
	if (count > MOST_THREADS)
		return;
	hash_map_for_each(entry, &members->tracker.by_pid) {
		const struct tracked_process *process = entry->pointer;

		hash_map_for_each(thread, &process->threads)
			add_cpu_of(thread->key, cpus);
	}
}

void members_free(struct members *members)
{
	process_tracker_free(&members->tracker);
	roster_free(&members->roster);
	cgroup_free(&members->cgroup);
	array_free(&members->detached);
}
