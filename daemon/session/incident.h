/* SPDX-License-Identifier: Apache-2.0 */
/* One stop of the ring: why it was made, and what its capture says of that. */
#pragma once

#include "daemon/session/session.h"

struct incident {
	struct trigger trigger; /* the first, unless a fault came too before the stop */
	uint64_t stopped; /* the moment at which the sinks had stopped */
	uint64_t resumed; /* that at which they ran again, or 0 */
	time_t time;
	uint64_t number; /* for the caller to know it by */
	uint64_t coalesced; /* other triggers that this capture answers */
	uint64_t suppressed; /* those that the rate limit dropped since the last capture */
};

enum fault_place { FAULT_IN_TRACE, FAULT_OVERWRITTEN, FAULT_NOT_TRACED, FAULT_UNCERTAIN };

/* For a slow call, this is about its beginning. */
enum fault_place incident_find_fault(const struct incident *incident, const struct plan *plan,
				     const struct session_summary *summary);
/*
 * As session_collect(), into @output or with NULL the session's own. It also marks the trigger, and
 * sets the properties that tell of it.
 */
int incident_collect(const struct incident *incident, struct session *session,
		     const struct session_output *output, struct session_summary *summary,
		     struct cst_error **error);
