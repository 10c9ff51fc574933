/* SPDX-License-Identifier: Apache-2.0 */
/* The clock of every moment in a recording. It is never slewed, so it runs in step with the
 * trace's. */
#pragma once

#include <stdint.h>
#include <time.h>

#define RECORDING_CLOCK CLOCK_MONOTONIC_RAW
#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define NEVER UINT64_MAX

static inline uint64_t clock_nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_nanoseconds(RECORDING_CLOCK);
}

/* The time left until @time_ns. It is never zero, which would switch a timer off. */
static inline struct timespec time_until(uint64_t time_ns)
{
	uint64_t now = now_ns(), left = time_ns > now ? time_ns - now : 1;

	return (struct timespec){ left / SECOND, left % SECOND };
}
