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
	REPORT_FIXED_MOVE, /* the thread has called mremap() with an address of its own choice */
	REPORT_MOVED, /* mremap() has returned the start of @mapping */
	REPORT_LOSS,
};

struct code_report {
	enum report_kind kind;
	uint64_t time_ns;
	pid_t pid, tid, parent;
	struct maps_line mapping; /* it owns the path */
};

/* Zero it. */
struct code_reports {
	struct perf_set events;
	unsigned int move_ids[2]; /* of the tracepoints at the start and the end of mremap() */
	ARRAY(struct code_report) queue;
	size_t next;
};

/* Follows a thread and those that it starts, or EVERY_THREAD. */
int code_reports_attach(struct code_reports *reports, pid_t tid, struct cst_error **error);
/* The kernel says nothing of mremap() but through tracepoints. Does nothing without them. */
void code_reports_attach_moves(struct code_reports *reports, pid_t tid);
void code_reports_free(struct code_reports *reports);

/* Adds what has come since to the queue, whose items can move. */
void code_reports_refill(struct code_reports *reports);
/* The report lasts until the next call. False if there is none. */
bool code_reports_next(struct code_reports *reports, struct code_report *report);
