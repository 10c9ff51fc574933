/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's reports of what may have changed a process's code, in order of time. */
#pragma once

#include "daemon/hw/perf-event.h"
#include "decoder/image/maps.h"

enum report_kind {
	REPORT_MAPPING, /* of an mmap() or mprotect() that leaves memory executable */
	REPORT_FORK,
	REPORT_EXEC,
	REPORT_EXIT,
	REPORT_MOVED, /* mremap() has returned the start of @mapping */
	REPORT_MEMORY_OPENED, /* or written, as /proc/PID/mem; the report does not say whose */
	REPORT_POKE, /* ptrace() writes to the thread @target */
	REPORT_LOSS,
};

struct code_report {
	enum report_kind kind;
	uint64_t time_ns;
	pid_t pid, tid, parent, target;
	bool is_fixed; /* the caller of mremap() chose the address */
	struct maps_line mapping; /* it owns the path */
};

/* Zero it. */
struct code_reports {
	struct perf_set events;
	ARRAY(struct code_report) queue;
	size_t next;
};

/* Follows a thread and those that it starts, or EVERY_THREAD. */
int code_reports_attach(struct code_reports *reports, pid_t tid, struct cst_error **error);
/*
 * The kernel has no reports of moved code, nor of writes that bypass its protection. These two
 * watch the system calls instead, and do nothing where the kernel refuses. Tracepoints lengthen
 * every system call of the machine a little. Probes do not, but are slow to remove.
 */
void code_reports_attach_tracepoints(struct code_reports *reports, pid_t tid);
void code_reports_attach_probes(struct code_reports *reports);
void code_reports_free(struct code_reports *reports);

/* Adds what has come since to the queue, whose items can move. */
void code_reports_refill(struct code_reports *reports);
/* The report lasts until the next call. False if there is none. */
bool code_reports_next(struct code_reports *reports, struct code_report *report);
