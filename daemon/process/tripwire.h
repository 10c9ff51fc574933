/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stops a thread under ptrace as soon as it has mapped code, and before it can run any, at no cost
 * to its other system calls: the kernel's report of the mapping sends it a SIGSTOP, which the
 * tracer swallows. It takes Linux 6.10, and dies with the recorder.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* A zeroed one is not set. */
struct tripwire {
	void *ring;
	int fd;
};

/* Tries one on the calling thread. */
bool tripwire_is_supported(void);
/* Leaves it unset on failure. */
void tripwire_set(struct tripwire *tripwire, pid_t tid);
void tripwire_remove(struct tripwire *tripwire);

/* Whether a signal came from a tripwire, and not from a process or a terminal. */
bool tripwire_sent(const siginfo_t *signal);
/* Whether such a signal awaits a thread that is in a ptrace stop. */
bool tripwire_is_pending(pid_t tid);
