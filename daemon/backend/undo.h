/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a recording found, and puts back. It is on disk before anything changes, so that the next
 * run can finish the job after a SIGKILL.
 */
#pragma once

#include "daemon/hw/etm-state.h"
#include "daemon/hw/hardware-state.h"
#include "daemon/plan/plan.h"

#define UNDO_FILE "undo"
#define MODE_NOT_ENABLED UINT32_MAX

struct undo_entry {
	char device[NAME_MAX + 1];
	/* A unit. If it is enabled in another mode than @our_mode, someone else has taken it. */
	struct etm_state state;
	uint32_t our_mode;
	/* A sink. */
	bool was_selected, is_ours;
	uint64_t buffer_size; /* 0 to leave it */
};

/* The plan's sources come first, in its order. */
typedef ARRAY(struct undo_entry) undo_log;

/* Fills the empty @entries from the hardware. With @uses_sysfs, sinks are about to change too. */
int undo_log_take(undo_log *entries, const struct plan *plan, const struct hardware_state *hardware,
		  bool uses_sysfs, struct cst_error **error);
/* @directory is the lock's. */
int undo_log_save(const undo_log *entries, int directory, const struct kernel *kernel,
		  struct cst_error **error);
/* Puts the hardware back, and removes the file. It goes on after a failure. */
int undo_log_replay(const undo_log *entries, int directory, const struct topology *topology,
		    const struct kernel *kernel, struct cst_error **error);
/* Undoes what a killed run left. True if there was one. */
bool undo_log_recover(int directory, const struct topology *topology);
