/* SPDX-License-Identifier: Apache-2.0 */
/* Tells the traced program's threads from everybody else's, as the kernel reports on them. */
#pragma once

#include <sched.h>

#include "common/format/perf-records.h"
#include "daemon/process/cgroup.h"
#include "decoder/scrub/roster.h"

/* Zero it. The program is then the threads that are added, and all that they start. */
struct members {
	struct process_tracker tracker;
	struct roster roster; /* unused with @is_everyone */
	bool is_everyone;
	struct cgroup cgroup; /* if it is set, processes can also join and leave */
	uint64_t last_review;
	size_t births;
	bool spans_namespaces; /* some member is in another PID namespace than the recorder */
	/* The kernel drops a thread's perf events when an exec changes its rights. */
	pid_list detached; /* such threads; the caller removes them */
};

/* Adds a running process from /proc, as it was at @time_ns. */
int members_add_process(struct members *members, pid_t pid, uint64_t time_ns,
			struct cst_error **error);
/* Brings the members of a control group up to date. Does nothing without one. */
int members_review(struct members *members, struct cst_error **error);
/* Takes a fork, an exit or a new name, of any thread. False when memory runs out. */
bool members_note(struct members *members, const struct thread_record *record);
bool members_have(const struct members *members, pid_t pid, pid_t tid);
/* The highest real-time priority among the living threads, or 0. */
int members_priority(const struct members *members);
/* The CPUs on which threads run now. It is all of them if there are too many threads to ask. */
void members_find_cpus(const struct members *members, cpu_set_t *cpus);
/* Fills the zeroed @to with the logs, files and roster, and follows nothing. Free it either way. */
bool members_copy(struct members *to, const struct members *from);
void members_free(struct members *members);
