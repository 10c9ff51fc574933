/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Saves the code that traced processes make, patch or move, which no file holds. A process that
 * only maps files and runs them is never opened.
 */
#pragma once

#include "daemon/code/code-space.h"
#include "daemon/code/reports.h"
#include "daemon/code/runtime-files.h"

struct code_watch;

/* mremap() has put a part of a file at a new address. */
struct moved_code {
	uint64_t time_ns, address, size, offset, inode;
};

/* One program of one process. */
struct watched_program {
	pid_t pid;
	uint64_t end; /* when it exited or called exec; 0 while it runs */
	struct code_space space;
	struct runtime_files files;
	ARRAY(struct moved_code) moves;
	uint64_t next_look, interval;
	bool is_exposed; /* someone can write to any of its code, whatever the protection */
};

struct code_watch_options {
	pid_t pid; /* the process that is traced, with its descendants; or 0 */
	/* Without @pid: which processes to watch. NULL is all. Any thread may call it. */
	bool (*wants)(void *context, pid_t pid);
	void *context;
	bool is_command; /* @pid has yet to start any thread */
	bool spares_system_calls; /* as they are traced, or the watch is always on */
	bool runs_for_ever; /* so it forgets the past, and looks less often */
};

/* Also reads the processes that are running already. */
struct code_watch *code_watch_start(const struct code_watch_options *options,
				    struct cst_error **error);
void code_watch_free(struct code_watch *watch);

/* Takes a last look, and then calls @visit for each program until that fails. */
int code_watch_visit(struct code_watch *watch,
		     int (*visit)(void *context, const struct watched_program *program,
				  struct cst_error **error),
		     void *context, struct cst_error **error);
