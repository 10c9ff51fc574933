/* SPDX-License-Identifier: Apache-2.0 */
/* The address comparators of a state, for etm-state.c. */
#pragma once

#include "daemon/hw/etm-state.h"

/* Needs the state's mode. */
int comparators_read(struct etm_state *state, const struct etm *etm, struct cst_error **error);
/* Changes `mode`. With @is_lenient, a comparator that now has another type is passed over. */
int comparators_write(const struct etm_state *state, const struct etm *etm, bool is_lenient,
		      struct cst_error **error);
