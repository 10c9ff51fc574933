/* SPDX-License-Identifier: Apache-2.0 */
/* One stop of the ring: why it was made, and what its capture says of that. */
#pragma once

#include "daemon/service/trigger.h"
#include "daemon/session/session.h"

struct incident {
	struct trigger trigger; /* the first, unless a fault came too before the stop */
	uint64_t stopped; /* the moment at which the sinks had stopped */
	time_t time;
	uint64_t coalesced; /* other triggers that this capture answers */
	uint64_t suppressed; /* those that the rate limit dropped since the last capture */
};

enum fault_place { FAULT_IN_TRACE, FAULT_OVERWRITTEN, FAULT_NOT_TRACED, FAULT_UNCERTAIN };

enum fault_place incident_find_fault(const struct incident *incident, const struct plan *plan,
				     const struct session_summary *summary);
/* Sets the properties trigger, cause, time, covers, stop-delay, fault and the two counts. */
int incident_describe(const struct incident *incident, const struct plan *plan,
		      const struct session_summary *summary, struct manifest *manifest,
		      struct cst_error **error);
