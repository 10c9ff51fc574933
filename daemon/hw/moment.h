/* SPDX-License-Identifier: Apache-2.0 */
/* The clock of every moment in a recording. It is never slewed, so it runs in step with the
 * trace's. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MOMENT_CLOCK CLOCK_MONOTONIC_RAW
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

static inline uint64_t moment_now(void)
{
	return clock_nanoseconds(MOMENT_CLOCK);
}

/* The time left until @moment. It is never zero, which would switch a timer off. */
static inline struct timespec time_until(uint64_t moment)
{
	uint64_t now = moment_now(), left = moment > now ? moment - now : 1;

	return (struct timespec){ left / SECOND, left % SECOND };
}
