/* SPDX-License-Identifier: Apache-2.0 */
/* The registers that a TMC, an ETB and a TPIU have in the same places. */
#pragma once

enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	FFSR = 0x300,
	FFCR = 0x304,
};
enum { STS_FULL = 1, CTL_CAPTURE = 1, FFSR_STOPPED = 2 };
enum { FFCR_FLUSH = 1 << 6, FFCR_STOP_ON_FLUSH = 1 << 12 };
