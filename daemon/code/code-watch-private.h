/* SPDX-License-Identifier: Apache-2.0 */
/* What the two halves of a code watch share: its life and timer, and its answers to reports. */
#pragma once

#include "daemon/code/code-watch.h"
#include "daemon/code/sentries.h"

struct code_watch {
	struct code_watch_options options;
	struct code_reports reports;
	struct sentries *sentries;
	uint64_t last_report;
	struct hash_map family; /* with a pid in the options: the living processes to watch */
	struct hash_map running; /* by process: its struct watched_program */
	ARRAY(struct watched_program *) programs;
};

/* code-watch.c */
struct watched_program *watch_add_program(struct code_watch *watch, pid_t pid, pid_t tid);
/* Takes the last look at a program that stopped running before @time_ns. */
void watch_end_program(struct code_watch *watch, struct watched_program *program, uint64_t time_ns);
/* Has the timer look at the program soon, if it has writable code. */
void watch_schedule(struct code_watch *watch, struct watched_program *program);
/* A thread of the process that has not begun to exit, or 0. */
pid_t watch_living_thread(pid_t pid);

/* code-watch-reports.c */
void watch_take_reports(void *context);
/* Reads all of a process's mappings, as when nothing has been heard of it. */
void watch_read_process(struct code_watch *watch, pid_t pid);
