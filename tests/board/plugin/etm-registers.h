/* SPDX-License-Identifier: Apache-2.0 */
/* The registers of a trace unit that the model reads. */
#pragma once

#include "machine.h"

enum {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCSTALLCTLR = 0x02c,
	TRCTSCTLR = 0x030,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCBBCTLR = 0x03c,
	TRCTRACEIDR = 0x040,
	TRCVICTLR = 0x080,
	TRCVIIECTLR = 0x084,
	TRCVISSCTLR = 0x088,
	TRCCNTRLDVR = 0x140,
	TRCIDR8 = 0x180,
	TRCIDR0 = 0x1e0,
	TRCIDR7 = 0x1fc,
	TRCRSCTLR = 0x200,
	TRCOSLAR = 0x300,
	TRCOSLSR = 0x304,
	TRCPDSR = 0x314,
	TRCACVR = 0x400,
	TRCACATR = 0x480,
	TRCCIDCVR = 0x600,
};

/* The CPU's own registers that bear on trace are kept in a part of the page that no unit uses. */
enum {
	CPU_REGISTERS = 0xe00,
	TRBLIMITR = CPU_REGISTERS,
	TRBPTR = 0xe08,
	TRBBASER = 0xe10,
	TRBSR = 0xe18,
	TRFCR = 0xe40,
	TRFCR_OF_GUEST = 0xe48,
	CONTEXTIDR = 0xe50,
};

enum { TRFCR_USER = 1, TRFCR_KERNEL = 2, TRFCR_SHOWS_VMID = 8 };

enum {
	CONFIG_BROADCAST = 1 << 3,
	CONFIG_CYCLE_COUNTS = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
};

static inline bool unit_has(const struct device *unit, uint32_t option)
{
	return REGISTER(unit, TRCCONFIGR) & option;
}
