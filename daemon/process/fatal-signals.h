/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells of each thread that a signal is about to kill with a core dump, whether or not one is
 * written. The report comes from the signal_deliver tracepoint, before the process is torn down.
 */
#pragma once

#include "daemon/hw/perf-event.h"
#include "daemon/process/page-faults.h"

struct fatal_signals {
	struct perf_set events; /* its epoll descriptor is readable when there is a report */
	fault_rings faults;
	unsigned int number_offset, code_offset, handler_offset; /* in the tracepoint's record */
};

/*
 * Watches every process on the CPUs that are online now. Addresses are found for @tid and the
 * threads that it starts, or for EVERY_THREAD.
 */
struct fatal_signals *fatal_signals_open(pid_t tid, struct cst_error **error);
/* Gives the next crash, and the CPU that it happened on. */
bool fatal_signals_next(struct fatal_signals *signals, struct crash *crash, int *cpu);
void fatal_signals_close(struct fatal_signals *signals);
