/* SPDX-License-Identifier: Apache-2.0 */
/* The two ways to drive the hardware, sysfs and perf, behind one table of methods. */
#pragma once

#include "daemon/backend/spool.h"
#include "daemon/plan/request.h"

struct collector;
struct fill;
struct trace_path;

enum stop_kind {
	STOP_UNITS, /* each finishes its packet and its CPU leaves user space */
	STOP_SINKS, /* quicker and needs no other CPU, where the back end can do it */
};

struct backend_methods {
	/* Otherwise a filter on a file must be moved by hand when the file is loaded. */
	bool kernel_places_filters;

	/* These three take the hardware and give it back, for a user who may write to sysfs. */

	/* Saves what the recording is going to change, and then makes its settings. */
	int (*program)(struct trace_path *trace_path, struct cst_error **error);
	/* Finds out whatever shows only in a running unit, by running the units for a moment. */
	int (*verify)(struct trace_path *trace_path, struct cst_error **error);
	/* Puts back what @program saved, even if that failed part of the way. */
	int (*undo)(struct trace_path *trace_path, struct cst_error **error);

	/* The rest collect trace. Call start, stop and check through collector.h. */

	struct collector *(*open)(struct trace_path *trace_path, int epoll,
				  struct cst_error **error);
	/* Adds a thread and those that it starts, or EVERY_THREAD, unless it is wide already. */
	int (*attach)(struct collector *collector, pid_t tid, struct cst_error **error);
	/* While stopped and drained. Only a narrow collector has it called. */
	int (*widen)(struct collector *collector, struct cst_error **error);
	/* The CPU of source @index is back online. Returns 1 if only a new start will trace it. */
	int (*regain_cpu)(struct collector *collector, size_t index, struct cst_error **error);
	/* Whatever was not drained is lost. */
	int (*start)(struct collector *collector, struct cst_error **error);
	int (*stop)(struct collector *collector, enum stop_kind kind, struct cst_error **error);
	int (*check)(struct collector *collector, struct fill *fill, struct cst_error **error);
	/* Pieces that began from @joins_from on may become one fragment. */
	int (*drain)(struct collector *collector, struct spool *spool, uint64_t joins_from,
		     struct cst_error **error);
	void (*free)(struct collector *collector);
};

extern const struct backend_methods sysfs_backend, perf_backend;
