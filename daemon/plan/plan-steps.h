/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of plan_make(). Each works on a plan whose back end is set. */
#pragma once

#include "daemon/hw/hardware-state.h"
#include "daemon/plan/plan.h"

/* What a probe has shown of the plan's back end. */
const struct probe_findings *plan_findings(const struct plan *plan,
					   const struct hardware_state *hardware);
/* Picks the CPUs and a sink for each. */
int plan_route(struct plan *plan, const struct hardware_state *hardware, struct cst_error **error);
/* Whether there is memory for the smallest buffers, if one more source writes to @sink. */
bool plan_has_memory_for(const struct plan *plan, const struct device *sink,
			 const struct hardware_state *hardware);
int plan_size_buffers(struct plan *plan, const struct hardware_state *hardware,
		      struct cst_error **error);
/* Refuses a request that perf cannot serve, whatever the route. */
int plan_check_perf(const struct plan *plan, const struct hardware_state *hardware,
		    struct cst_error **error);
/* Fills in what perf_event_open() needs. */
int plan_configure_perf(struct plan *plan, const struct hardware_state *hardware,
			struct cst_error **error);

/* Takes @text, which is NULL if memory ran out. */
int plan_note(struct plan *plan, char *text, struct cst_error **error);
