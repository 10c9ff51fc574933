/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Ties the trace's timestamps to the kernel's clock, which orders the changes to code and
 * gives times in seconds. Most boards count them with a counter that
 * software cannot read, so it is measured: a few threads each read the clock and at once make a
 * system call, which their trace unit stamps.
 */
#pragma once

#include "daemon/backend/collector.h"

enum { SYNC_THREADS = 5 };

struct clock_trace;

struct clock_reading {
	struct clock_point {
		uint64_t time_ns, ticks;
	} points[SYNC_THREADS];
	size_t count;
};

/*
 * Traces for an instant with the stopped and drained @collector, and leaves it so. A recording is
 * worth more than its clock, so a failure only leaves the reading empty.
 */
struct clock_reading clock_read(struct collector *collector);

/* The same in two steps, so that tracing can go on during the second. A failure gives NULL. */
struct clock_trace *clock_trace_take(struct collector *collector);
struct clock_reading clock_trace_read(struct clock_trace *trace, const struct collector *collector);
void clock_trace_free(struct clock_trace *trace);
DEFINE_CLEANUP(struct clock_trace *, clock_trace_free)

bool clock_reading_is_usable(const struct clock_reading *reading);
/* The line through two readings. It is not known if they are few or do not lie on one. */
struct trace_clock clock_sync(const struct clock_reading *first,
			      const struct clock_reading *second);
/* The same for readings far apart whose points scatter, as those seen in the kernel do. */
struct trace_clock clock_sync_roughly(const struct clock_reading *first,
				      const struct clock_reading *second);
