/* SPDX-License-Identifier: Apache-2.0 */
/* Starts a command under ptrace. */
#pragma once

#include <sched.h>

#include "common/util/error.h"

/* The file that a shell would run for @name, as a new string. */
char *launch_find(const char *name, struct cst_error **error);
/*
 * Runs @program on @cpus alone, with no signal blocked. Returns its pid once it is stopped before
 * its first instruction. Its threads and children will be under ptrace too.
 */
pid_t launch_stopped(const char *program, char *const *arguments, const cpu_set_t *cpus,
		     struct cst_error **error);
/* Ends and reaps a command that has not been let go. */
void launch_cancel(pid_t pid);
