/* SPDX-License-Identifier: Apache-2.0 */
/* ITM, with the DWT packets that share its stream. */
#pragma once

#include <cstrace/message.h>

#include "decoder/protocol/protocol.h"

enum {
	ITMTCR_ENABLED = 1 << 0,
	ITMTCR_SYNC = 1 << 2,
	ITMTCR_GLOBAL_TIME = 3 << 10,
};

enum { ITM_OVERFLOW = 0x70, ITM_GLOBAL_TIME_LOW = 0x94, ITM_GLOBAL_TIME_HIGH = 0xb4 };

struct itm {
	uint64_t time_high; /* bits 63:26 of the global timestamp */
	uint32_t time_low;
	uint8_t prescale_shift;
	uint8_t page; /* of 32 stimulus ports */
	uint8_t places; /* where in a packet the next byte may be; see boundaries.h */
	uint8_t last_header; /* of the last message */
	bool sends_no_sync;
	bool has_one_page;
	bool has_time_high;
};

static inline bool itm_sends_no_sync(const struct cst_unit *unit)
{
	return (unit->registers[CST_ITMTCR] & (ITMTCR_ENABLED | ITMTCR_SYNC)) == ITMTCR_ENABLED;
}

extern const struct protocol itm_protocol;
