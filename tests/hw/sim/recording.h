/* SPDX-License-Identifier: Apache-2.0 */
/* A request and a tracer on a simulated machine. */
#pragma once

#include "daemon/backend/trace-path.h"
#include "tests/hw/messages.h"
#include "tests/hw/sim/sim.h"

#define SIM_WATCHER_TID 77

struct recording {
	struct request request;
	struct trace_path *trace_path; /* NULL if it was refused */
	struct cst_error *error;
};

/* @options is such as "kernel;sink=etf". This test program is the one that filters refer to. */
void recording_try(struct recording *recording, const struct sim *sim, const char *options);
/* These must succeed. Under sysfs the first also starts the sources. */
const struct plan *recording_start(struct recording *recording, const struct sim *sim,
				   const char *options);
void recording_end(struct recording *recording);

void assert_refused(const struct sim *sim, const char *options, const char *words);
bool plan_notes_say(const struct plan *plan, const char *words);
