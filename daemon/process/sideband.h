/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's reports of forks, execs, mappings and exits, as they happen. */
#pragma once

#include "daemon/hw/perf-event.h"
#include "daemon/process/members.h"

/* Zero it, and set the epoll descriptor of @events. */
struct sideband {
	struct perf_set events;
	size_t lost;
	size_t escapes; /* threads that the kernel stopped reporting on, though they lived */
	bool is_wide;
	/* May be NULL. Shown each new name of a thread; true if that was a message and no name. */
	bool (*takes_name)(void *context, const struct history_event *name);
	void *context;
};

/* Follows a thread and those that it starts, or EVERY_THREAD. */
int sideband_attach(struct sideband *sideband, pid_t tid, struct cst_error **error);
/* Gives @members everything that was reported before this call. */
int sideband_read(struct sideband *sideband, struct members *members, struct cst_error **error);
void sideband_free(struct sideband *sideband);

/* Of an MMAP2 record. The caller frees the path, which is NULL when memory runs out. */
struct maps_line sideband_parse_mapping(const struct perf_record *record);
