/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's reports of forks, execs, mappings and exits, as they happen. */
#pragma once

#include "daemon/hw/perf-event.h"
#include "daemon/process/process-tracker.h"

/* Zero it, and set the epoll descriptor of @events. */
struct sideband {
	struct perf_set events;
	size_t lost;
};

/* Follows a thread and those that it starts, or EVERY_THREAD. */
int sideband_attach(struct sideband *sideband, pid_t tid, struct cst_error **error);
/* Adds to @tracker everything that was reported before this call. */
int sideband_read(struct sideband *sideband, struct process_tracker *tracker,
		  struct cst_error **error);
void sideband_free(struct sideband *sideband);
