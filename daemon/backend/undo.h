/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a recording found, and puts back. It is on disk before anything changes, so that the next
 * run can finish the job after a SIGKILL.
 */
#pragma once

#include "daemon/hw/etm-state.h"
#include "daemon/hw/hardware-state.h"
#include "daemon/hw/lock.h"
#include "daemon/plan/plan.h"

#define UNDO_FILE "undo"
#define MODE_NOT_ENABLED UINT32_MAX

struct undo_entry {
	char device[NAME_MAX + 1];
	/* A unit. If it is enabled in another mode than @our_mode, someone else has taken it. */
	struct etm_state state;
	uint32_t our_mode;
	/* A sink. */
	bool was_selected, holds_our_trace;
	uint64_t buffer_size; /* 0 to leave it */
	char buffer_mode[BUFFER_MODE_SIZE]; /* empty to leave it */
};

/* The plan's sources come first, in its order. */
typedef ARRAY(struct undo_entry) undo_log;

/* Fills the empty @entries from the hardware. Without @uses_sysfs, only a sink's size changes. */
int undo_log_take(undo_log *entries, const struct plan *plan, const struct hardware_state *hardware,
		  bool uses_sysfs, struct cst_error **error);
int undo_log_save(const undo_log *entries, const struct lock *lock, const struct kernel *kernel,
		  struct cst_error **error);
/* Puts the hardware back. After a failure it goes on, and keeps the file for the next run to try.
 */
int undo_log_replay(const undo_log *entries, const struct lock *lock,
		    const struct topology *topology, const struct kernel *kernel,
		    struct cst_error **error);
/* Undoes what an earlier run left. Returns 1 if there was anything, 0 if not, or -1. */
int undo_log_recover(const struct lock *lock, const struct topology *topology,
		     struct cst_error **error);
