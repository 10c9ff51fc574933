/* SPDX-License-Identifier: Apache-2.0 */
/* The list of protocols. */
#pragma once

#include "decoder/protocol/etm3/etm3.h"
#include "decoder/protocol/etm4/etm4.h"
#include "decoder/protocol/itm/itm.h"
#include "decoder/protocol/stm/stm.h"

union protocol_state {
	struct etm4 etm4;
	struct etm3 etm3;
	struct stm stm;
	struct itm itm;
};

/* NULL for an unknown one. */
const struct protocol *protocol_find(enum cst_protocol protocol);
