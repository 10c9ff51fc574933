/* SPDX-License-Identifier: Apache-2.0 */
/* The list of protocols. */
#pragma once

#include "decoder/protocol/etm4/etm4.h"

union protocol_state {
	struct etm4 etm4;
};

/* NULL for an unknown one. */
const struct protocol *protocol_find(enum cst_protocol protocol);
