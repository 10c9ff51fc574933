/* SPDX-License-Identifier: Apache-2.0 */
/* ITM, with the DWT packets that share its stream. */
#pragma once

#include "decoder/protocol/protocol.h"

/* What a DWT packet's discriminator says it is. */
enum dwt_discriminator {
	DWT_COUNTER,
	DWT_EXCEPTION,
	DWT_PC_SAMPLE,
	DWT_PMU_OVERFLOW,
	DWT_FIRST_ADDRESS = 8, /* from here on, bits 2:1 are a comparator */
	DWT_FIRST_VALUE = 16,
	DWT_END = 24,
};

struct itm {
	uint64_t time_high; /* bits 63:26 of the global timestamp */
	uint32_t time_low;
	uint8_t prescale_shift;
	uint8_t page; /* of 32 stimulus ports */
	bool sends_no_sync;
	bool is_aligned;
	bool has_time_high;
};

extern const struct protocol itm_protocol;
