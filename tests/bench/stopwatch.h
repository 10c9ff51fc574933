/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <time.h>

static inline double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The shortest of @repeats calls, in seconds. */
static inline double best_time(long repeats, void (*work)(void *context), void *context)
{
	double best = 0;

	for (long i = 0; i < repeats; i++) {
		double start = seconds_now();

		work(context);
		double elapsed = seconds_now() - start;

		if (i == 0 || elapsed < best)
			best = elapsed;
	}
	return best;
}
