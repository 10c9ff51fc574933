/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Counts the CPU time of the traced threads, to the nanosecond. If the count is the same after a
 * drain as before it, then none of them ran while nothing was traced.
 */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "common/util/array.h"

#define ACTIVITY_UNKNOWN UINT64_MAX

/* A zeroed one counts no thread, and so knows nothing. */
struct activity {
	ARRAY(int) counters;
	bool has_failed;
};

/* Adds a thread and those that it starts, on @cpus. After a failure the count is unknown. */
void activity_attach(struct activity *activity, pid_t tid, const cpu_set_t *cpus);
uint64_t activity_read(const struct activity *activity);
/* The count is unknown from now on. */
void activity_end(struct activity *activity);
