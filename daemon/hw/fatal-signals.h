/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells of each thread that a signal is about to kill with a core dump, whether or not one is
 * written. The report comes from the signal_deliver tracepoint, before the process is torn down.
 */
#pragma once

#include "daemon/hw/perf-event.h"

struct fatal_signals {
	struct perf_set events; /* its epoll descriptor is readable when there is a report */
	unsigned int number_offset; /* in the tracepoint's record */
};

struct fatal_signal {
	pid_t pid, tid;
	int number, cpu;
	uint64_t time_ns;
	uint64_t address; /* of the instruction at which the thread stands */
};

/* Watches the CPUs that are online now. */
struct fatal_signals *fatal_signals_open(struct cst_error **error);
bool fatal_signals_next(struct fatal_signals *signals, struct fatal_signal *signal);
void fatal_signals_close(struct fatal_signals *signals);
