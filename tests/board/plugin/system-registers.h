/* SPDX-License-Identifier: Apache-2.0 */
/* Adds system registers to QEMU's CPUs, or replaces those that they have. */
#pragma once

#include <stdint.h>

struct system_register {
	uint8_t op0, op1, crn, crm, op2;
	unsigned tag; /* passed to the methods, so that registers can share them */
	uint64_t (*read)(unsigned cpu, unsigned tag);
	void (*write)(unsigned cpu, unsigned tag, uint64_t value); /* NULL if it is read-only */
};

void system_register_define(struct system_register definition);
