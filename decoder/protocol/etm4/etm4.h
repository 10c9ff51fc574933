/* SPDX-License-Identifier: Apache-2.0 */
/* ETMv4 instruction trace, and ETE, which is ETMv4 with a few more packets. */
#pragma once

#include "decoder/protocol/protocol.h"

enum etm4_feature {
	ETM4_ETE = 1 << 0,
	ETM4_Q_ELEMENTS = 1 << 1,
	ETM4_CONDITIONALS = 1 << 2,
	ETM4_DATA_TRACE = 1 << 3,
	ETM4_M_PROFILE = 1 << 4,
	ETM4_COUNTS_COMMIT = 1 << 5, /* cycle count packets carry a commit */
	ETM4_TRANSACTION_IS_P0 = 1 << 6,
};

enum etm4_phase {
	ETM4_SEEKING_SYNC,
	ETM4_IN_ZEROS, /* more zeros than a sync has: padding if the trace ends here, else damage */
	ETM4_AWAITING_INFO,
	ETM4_AWAITING_EXCEPTION_ADDRESS,
	ETM4_RUNNING,
};

struct etm4 {
	uint64_t history[3]; /* the latest addresses; bit 0 is set for T32 */
	uint64_t timestamp;
	uint32_t cycle_threshold;
	uint32_t max_speculation;
	uint16_t exception_number; /* of the one whose address comes next */
	uint8_t exception_flags;
	uint8_t phase;
	uint8_t features;
	uint8_t context_id_size, vmid_size, cycle_count_bits;
};

extern const struct protocol etm4_protocol;

/* Passes over atoms and plain addresses, keeping only the state. Returns the bytes used. */
size_t etm4_skim(struct etm4 *etm, const uint8_t *bytes, size_t size, bool passes_timestamps);
