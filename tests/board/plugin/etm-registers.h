/* SPDX-License-Identifier: Apache-2.0 */
/* The ETMv4 registers that the model reads. */
#pragma once

#include "machine.h"

enum {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCTSCTLR = 0x030,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCBBCTLR = 0x03c,
	TRCTRACEIDR = 0x040,
	TRCVICTLR = 0x080,
	TRCVIIECTLR = 0x084,
	TRCVISSCTLR = 0x088,
	TRCIDR8 = 0x180,
	TRCIDR0 = 0x1e0,
	TRCIDR7 = 0x1fc,
	TRCOSLAR = 0x300,
	TRCOSLSR = 0x304,
	TRCPDSR = 0x314,
	TRCACVR = 0x400,
	TRCACATR = 0x480,
	TRCCIDCVR = 0x600,
};

enum {
	CONFIG_BROADCAST = 1 << 3,
	CONFIG_CYCLE_COUNTS = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
};

static inline uint32_t etm_register(unsigned cpu, unsigned offset)
{
	return register_get(ETM0 + cpu, offset);
}

static inline bool etm_has(unsigned cpu, uint32_t option)
{
	return etm_register(cpu, TRCCONFIGR) & option;
}
