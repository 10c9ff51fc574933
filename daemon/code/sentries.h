/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Handles the kernel's reports before the thread that caused them goes on. Each CPU has a real-time
 * thread that sleeps on that CPU's ring, so a report preempts its own cause. Nothing guarantees
 * this: without the right to be real-time, a sentry is only prompt. Handlers must check their work.
 */
#pragma once

#include "daemon/hw/perf-event.h"

struct sentries;

/* Both run under one lock. */
struct sentry_duties {
	void (*on_report)(void *context);
	/* May be NULL. It returns the moment of its next run. */
	uint64_t (*on_timer)(void *context);
	void *context;
	bool meets_pauses; /* so the timer must be real-time too */
};

/* Watches the rings that @events has now. Stop *@made even after a failure. */
int sentries_start(struct sentries **made, const struct perf_set *events,
		   struct sentry_duties duties, struct cst_error **error);
void sentries_stop(struct sentries *sentries);

/* Keeps both duties from running. */
void sentries_lock(struct sentries *sentries);
void sentries_unlock(struct sentries *sentries);
/* Under the lock: has the timer's duty run now. */
void sentries_wake_timer(struct sentries *sentries);
