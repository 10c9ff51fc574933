/* SPDX-License-Identifier: Apache-2.0 */
/* Processes as /proc shows them now. */
#pragma once

#include "daemon/process/process-tracker.h"

typedef ARRAY(pid_t) pid_list;

/* Fails unless the IDs in /proc are those that system calls take and give. */
int procfs_check(struct cst_error **error);
/* The text of /proc/@tid/@name as a new string, or NULL. */
char *procfs_read(pid_t tid, const char *name);
/* Whether the thread has ended, or has begun to. */
bool procfs_is_ending(pid_t tid);
/* Whether the process is in another PID namespace than the caller. */
bool procfs_is_in_other_namespace(pid_t pid);

/* Fills the empty @tids with the threads of @pid. Fails if there is no such process. */
int procfs_list_threads(pid_t pid, pid_list *tids, struct cst_error **error);
int procfs_list_processes(pid_list *pids, struct cst_error **error);
/* Adds each process whose /proc/PID/mem thread @tid has open. */
void procfs_list_opened_memories(pid_t tid, pid_list *pids);

/* The process that thread @tid belongs to, or -1. */
pid_t procfs_process_of(pid_t tid, struct cst_error **error);
/* The program that @pid runs, as a new string, or NULL. */
char *procfs_program(pid_t pid);

/* Adds the threads and mappings of a process, or of all of them, as they were at @time_ns. */
int procfs_read_process(struct process_tracker *tracker, pid_t pid, uint64_t time_ns,
			struct cst_error **error);
int procfs_read_all(struct process_tracker *tracker, uint64_t time_ns, struct cst_error **error);
