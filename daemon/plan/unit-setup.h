/* SPDX-License-Identifier: Apache-2.0 */
/* From a plan to the settings of one unit. It reads and writes nothing. */
#pragma once

#include "daemon/hw/etm-state.h"
#include "daemon/hw/kernel.h"
#include "daemon/plan/plan.h"

struct unit_setup {
	const struct plan *plan;
	const struct etm *etm;
	enum kernel_level kernel_level;
	const struct etm_state *found; /* what the unit held */
	bool is_reset; /* since then */
	bool lifts_filters; /* trace everything, and keep the filters' comparators for them */
	pid_t hidden_thread;
};

/* For sysfs. Fails if what @found holds leaves no room for the filters. */
int setup_make_state(struct etm_state *state, const struct unit_setup *setup,
		     struct cst_error **error);
/* The TRCCONFIGR that the driver should make of the plan. */
uint32_t setup_config(const struct plan *plan, enum kernel_level kernel_level);
/* The most bytes that any of the plan's units makes between two syncs. */
uint64_t setup_sync_period(const struct plan *plan);
