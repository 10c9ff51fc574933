/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a tracer, for the files that implement apply.h. */
#pragma once

#include "daemon/capture/apply.h"
#include "daemon/capture/undo.h"
#include "daemon/hw/lock.h"

struct tracer_source {
	struct cst_unit unit;
	bool is_enabled;
	bool is_verified; /* its registers have been read while it ran */
};

struct tracer {
	struct topology *topology;
	struct lock lock;
	struct survey survey;
	filter_list filters;
	struct plan plan;
	undo_log found;
	struct tracer_source *sources; /* as the plan's */
	pid_t hidden_thread;
	int idle_hold;
	bool is_running, filters_have_moved;
};

/* The settings that source @index gets under sysfs. */
int tracer_make_state(const struct tracer *tracer, size_t index, struct etm_state *state,
		      struct cst_error **error);
/* Brings every unit to those settings. */
int tracer_program(struct tracer *tracer, bool resets, struct cst_error **error);
/* Clears the flags of sinks that would take the trace instead. */
int tracer_clear_sinks(const struct tracer *tracer, struct cst_error **error);
