/* SPDX-License-Identifier: Apache-2.0 */
/* Finds how a buffer is framed when its sources are known, as a snapshot's are. */
#pragma once

#include "decoder/input/raw/framing-search.h"

static inline unsigned int framing_stated_or(enum cst_framing stated, unsigned int otherwise)
{
	return stated == CST_FRAMING_AUTO ? otherwise : FRAMING_BIT(stated);
}

/* Finds the best of the @allowed framings for the last fragment, and cuts it into its sound runs.
 */
int framing_find(struct cst_capture *capture, unsigned int allowed, struct cst_error **error);

/* Whether the last fragment starts as a trace port's bytes do, and as no buffer in memory can. */
bool framing_has_port_syncs(const struct cst_capture *capture);
