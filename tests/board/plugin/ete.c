/* SPDX-License-Identifier: Apache-2.0 */
#include "ete.h"

#include "devices.h"
#include "etm-registers.h"
#include "system-registers.h"
#include "trbe.h"

/* The Neoverse N1's without SPE, and with TraceVer, TraceFilt and TraceBuffer. */
#define DEBUG_FEATURES (0x10305408ull | 1 << 4 | 1ull << 40 | 1ull << 44)

enum { MANAGEMENT_REGISTERS = 0xf00 };

static bool is_wide(unsigned offset)
{
	return (offset >= TRCACVR && offset < TRCACATR + 0x80) ||
	       (offset >= TRCCIDCVR && offset < TRCCIDCVR + 0x80) ||
	       (offset >= CPU_REGISTERS && offset < MANAGEMENT_REGISTERS);
}

static uint64_t read_unit(unsigned cpu, unsigned offset)
{
	const struct device *unit = machine.cpus[cpu].unit;

	return is_wide(offset) ? register_get_pair(unit, offset, offset + 4)
			       : REGISTER(unit, offset);
}

static void write_unit(unsigned cpu, unsigned offset, uint64_t value)
{
	if (is_wide(offset))
		register_set_pair(machine.cpus[cpu].unit, offset, offset + 4, value);
	else
		device_write(machine.cpus[cpu].unit, offset, value);
}

static uint64_t read_debug_features(unsigned cpu UNUSED, unsigned tag UNUSED)
{
	return DEBUG_FEATURES;
}

static void define(uint8_t op0, uint8_t op1, uint8_t crn, uint8_t crm, uint8_t op2, unsigned offset)
{
	system_register_define(
		(struct system_register){ op0, op1, crn, crm, op2, offset, read_unit, write_unit });
}

void ete_install(void)
{
	system_register_define(
		(struct system_register){ 3, 0, 0, 5, 0, 0, read_debug_features, NULL });
	/* The kernel is at EL2 with E2H set, so the EL1 name reaches the EL2 register. */
	define(3, 0, 1, 2, 1, TRFCR);
	define(3, 4, 1, 2, 1, TRFCR);
	define(3, 5, 1, 2, 1, TRFCR_OF_GUEST);
	/* A unit's register has the bits of its offset as its encoding. */
	for (unsigned i = 0; i < DEVICE_BYTES / 4; i++)
		if (4 * i < CPU_REGISTERS || 4 * i >= MANAGEMENT_REGISTERS)
			define(2, 1, i >> 7, i & 15, i >> 4 & 7, 4 * i);
	trbe_install();
}
