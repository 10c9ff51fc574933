/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The shell waits for `record`, and not for its command. So `record` never stops by itself, and
 * stops whenever the command does: the shell then sees the job as it would without it.
 */
#pragma once

#include <signal.h>

/* Adds the signals that must be blocked for that. */
void job_control_add_signals(sigset_t *blocked);
/* Stops this process with @signal, which has stopped @command, until either is continued. */
void job_control_stop_with(pid_t command, int signal);
