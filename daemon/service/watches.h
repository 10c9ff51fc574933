/* SPDX-License-Identifier: Apache-2.0 */
/* The triggers that come by themselves while a profile runs: crashes, kernel reports, the timer. */
#pragma once

#include "daemon/process/fatal-signals.h"
#include "daemon/service/config.h"
#include "daemon/service/loop.h"
#include "daemon/trigger/trigger.h"

/* Zero it, and set the first two. */
struct watches {
	void (*fire)(void *context, const struct trigger *trigger);
	void *context;
	const struct profile *profile;
	struct fatal_signals *signals;
	sd_event_source *crashes, *reports, *timer;
};

/* A trigger that this kernel cannot give is logged and left out. */
int watches_start(struct watches *watches, sd_event *loop, const struct profile *profile,
		  struct cst_error **error);
/* Fires for the faults that have been reported and not yet read. */
void watches_poll(struct watches *watches);
/* Such as "manual, signal, crash (unavailable)". A new string. */
char *watches_describe(const struct watches *watches);
void watches_stop(struct watches *watches);
