/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Remembers each CPU's latest page faults in user code. No report of a signal carries the address
 * that faulted, but the fault just before it does.
 */
#pragma once

#include <sys/types.h>

#include "common/format/history.h"

struct fault_ring {
	int fd;
	struct perf_event_mmap_page *page;
};

typedef ARRAY(struct fault_ring) fault_rings;

/* Follows a thread and those that it starts, or EVERY_THREAD. A CPU that refuses is left out. */
void page_faults_watch(fault_rings *rings, pid_t tid);
/* Fills in the address, if the crash's thread had a fault at its PC just before. */
void page_faults_explain(const fault_rings *rings, struct crash *crash);
void page_faults_free(fault_rings *rings);
