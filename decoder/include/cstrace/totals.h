/* SPDX-License-Identifier: Apache-2.0 */
/* Counts of what a decoder, a stream or a packet reader has read so far. */
#pragma once

#include <stdint.h>

/* Room for the gap reasons of later versions, which may count more than CST_GAP_REASON_COUNT. */
#define CST_GAP_REASON_LIMIT 32

/*
 * Later versions may add members at the end. The functions that fill it are inline, and tell the
 * library how large your program takes it to be.
 */
struct cst_totals {
	uint64_t bytes; /* of this source's own trace, without framing */
	uint64_t syncs;
	uint64_t instructions;
	uint64_t messages; /* CST_RECORD_SOFTWARE */
	uint64_t gaps[CST_GAP_REASON_LIMIT]; /* by enum cst_gap_reason */
};
