/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps a sync point of every CPU in a ring that CPUs share. A unit syncs by its own bytes, so a
 * busy CPU overwrites a quiet one's last sync, and what that one runs next cannot be decoded.
 *
 * Linux offers no way to ask a unit for a sync. So each time that the CPUs have worked long enough
 * to fill a part of the ring, a thread on each makes one sync period of trace, which takes about a
 * microsecond. An idle machine is left alone.
 */
#pragma once

#include "daemon/plan/plan.h"

struct sync_keeper;

/* Whether the plan has such a ring, and would trace those threads. */
bool sync_keeper_is_of_use(const struct plan *plan);
struct sync_keeper *sync_keeper_start(const struct plan *plan, struct cst_error **error);
/* It does nothing until it is switched on. Accepts NULL. */
void sync_keeper_switch(struct sync_keeper *keeper, bool is_on);
/* The CPU is back online. Accepts NULL. */
int sync_keeper_regain_cpu(struct sync_keeper *keeper, int cpu, struct cst_error **error);
void sync_keeper_free(struct sync_keeper *keeper);
