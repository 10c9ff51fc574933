/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A command with all its threads and children, under ptrace. That is what pauses it: a ptrace stop
 * sends no signal and shows in no wait(2), so neither it nor its shell sees job control.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

struct tracee;

/*
 * Gives the command stopped before its first instruction. Until tracee_free(), SIGCHLD is blocked
 * and every child of this process is taken to be the command's.
 */
struct tracee *tracee_start(const char *program, char *const *arguments, const cpu_set_t *cpus,
			    struct cst_error **error);
/* Kills a command that was never resumed, and lets any other run on. */
void tracee_free(struct tracee *tracee);

pid_t tracee_pid(const struct tracee *tracee);
/* False while the command's first process lives. */
bool tracee_status(const struct tracee *tracee, int *status);
/* Readable when tracee_poll() has work. */
int tracee_fd(const struct tracee *tracee);

/* Takes note of threads that have stopped or ended. They stay stopped until tracee_resume(). */
void tracee_poll(struct tracee *tracee);
/* After this no thread runs user code. False if some were still in the kernel after @patience. */
bool tracee_pause(struct tracee *tracee, uint64_t patience);
void tracee_resume(struct tracee *tracee);
/* Ends ptrace, and lets everything run. */
void tracee_release(struct tracee *tracee);

enum tracee_state {
	TRACEE_GONE,
	TRACEE_RUNNING,
	TRACEE_STOPPED,
};

enum tracee_state tracee_state(const struct tracee *tracee, pid_t tid);
bool tracee_has_multiplied(const struct tracee *tracee);
/* A thread that is stopped after an exec, each one once; or 0. */
pid_t tracee_next_exec(struct tracee *tracee);
/* The kernel drops every perf event of a thread whose exec changed its rights. */
void tracee_renew_tripwire(struct tracee *tracee, pid_t tid);
bool tracee_is_all_stopped(const struct tracee *tracee);
/* Every thread stops after an exec. This says whether @tid also does when it maps code. */
bool tracee_stops_at_mappings(const struct tracee *tracee, pid_t tid);
/* Makes every thread do so, where the kernel allows no better, by stopping at each system call. */
void tracee_insist_on_mappings(struct tracee *tracee);
