/* SPDX-License-Identifier: Apache-2.0 */
/* The command that is recorded. It is an ordinary child, and is never signalled or stopped. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdbool.h>

#include "common/util/error.h"

struct child {
	char *program; /* the file that a shell would run */
	pid_t pid;
	int news; /* readable when child_poll() has work */
	int status; /* as from waitpid(), once it has exited */
	int stop_signal; /* that job control has stopped it with; the caller clears this */
	bool has_begun, has_exited;
	int socket;
	sigset_t saved_mask;
};

/*
 * Makes a process that waits to run @arguments, with the signal mask @mask and otherwise the state
 * of the caller. SIGCHLD is blocked until child_free(). An unknown name is CST_ERROR_NOT_FOUND.
 */
struct child *child_new(char *const *arguments, const sigset_t *mask, struct cst_error **error);
/* Ends a command that has not begun. Any other runs on, and is the caller's to wait for. */
void child_free(struct child *child);
DEFINE_CLEANUP(struct child *, child_free)

/* Lets it exec, on no other CPUs than @cpus. */
int child_begin(struct child *child, const cpu_set_t *cpus, struct cst_error **error);
/* Takes note of a stop or an exit. Fails if the exec did. */
int child_poll(struct child *child, struct cst_error **error);
