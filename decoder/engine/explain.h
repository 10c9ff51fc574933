/* SPDX-License-Identifier: Apache-2.0 */
/* Why trace gave no instruction and no message.  */
#pragma once

#include <cstrace/totals.h>

#include "decoder/flow/follower.h"

/* For one source that had bytes of its own, and no trouble with its code. Returns -1. */
int explain_source_bytes(const struct cst_totals *totals, const struct cst_unit *unit,
			 const struct flow_rules *rules, struct cst_error **error);
