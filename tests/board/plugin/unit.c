/* SPDX-License-Identifier: Apache-2.0 */
#include "unit.h"

#include <string.h>

#include "etm-registers.h"
#include "etm.h"
#include "execution.h"

enum { STATUS_IDLE_AND_STABLE = 3, POWERED = 1 };
enum { OS_LOCKED = 2, OS_LOCK_PRESENT = 8, OS_LOCK_IS_THE_CPUS = 0x10 };

static void switch_on_or_off(struct device *unit)
{
	bool enabled = REGISTER(unit, TRCPRGCTLR) & 1 && !(REGISTER(unit, TRCOSLSR) & OS_LOCKED);

	REGISTER(unit, TRCSTATR) = enabled ? 0 : STATUS_IDLE_AND_STABLE;
	if (enabled == etm_is_enabled(unit->cpu))
		return;
	if (enabled) {
		etm_enable(unit->cpu);
		execution_follow(unit->cpu, etm_needs_kernel(unit->cpu));
	} else {
		etm_disable(unit->cpu);
	}
}

static bool is_read_only(unsigned offset)
{
	return offset == TRCSTATR || offset == TRCOSLSR || offset == TRCPDSR ||
	       (offset >= TRCIDR8 && offset <= TRCIDR7) || offset >= CPU_REGISTERS;
}

void unit_write(struct device *unit, unsigned offset, uint32_t value)
{
	if (offset == TRCOSLAR && unit->kind != ETE)
		REGISTER(unit, TRCOSLSR) = OS_LOCK_PRESENT | (value & 1 ? OS_LOCKED : 0);
	else if (!is_read_only(offset))
		REGISTER(unit, offset) = value;
	switch_on_or_off(unit);
}

/*
 * The Cortex-A57's unit cannot stall its core, and counts cycles only from 256. An ETE has its
 * version in TRCDEVARCH, and a 32-bit VMID that can come from CONTEXTIDR_EL2.
 */
void unit_reset(struct device *unit)
{
	static const uint32_t ids[][6] = {
		[ETM_A53] = { 0x28000ea1, 0x4100f404, 0x488, 0x0d7b0004, 0x11170004, 0x28c7081e },
		[ETM_A57] = { 0x28000ea1, 0x4100f402, 0x488, 0x017b0100, 0x11170004, 0x28c7081e },
		[ETE] = { 0x28000ea1, 0x4100fff0, 0x40001088, 0x0d7b0004, 0x11170004, 0x28c7081e },
	};

	if (etm_is_enabled(unit->cpu))
		etm_disable(unit->cpu);
	/* The kernel itself restores the context ID after a power-down. */
	memset(unit->registers, 0, CONTEXTIDR);
	memcpy(&REGISTER(unit, TRCIDR0), ids[unit->kind], sizeof(*ids));
	REGISTER(unit, TRCPDSR) = POWERED;
	REGISTER(unit, TRCOSLSR) =
		unit->kind == ETE ? OS_LOCK_IS_THE_CPUS : OS_LOCK_PRESENT | OS_LOCKED;
	REGISTER(unit, TRCSTATR) = STATUS_IDLE_AND_STABLE;
}
