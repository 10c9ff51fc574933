/* SPDX-License-Identifier: Apache-2.0 */
/* One ETMv4.0 instruction trace unit for each CPU, after the Cortex-A53's. */
#pragma once

#include "instruction.h"

enum exception_number {
	EXCEPTION_CALL = 2,
	EXCEPTION_TRAP = 3,
	EXCEPTION_SYSTEM_ERROR = 4,
	EXCEPTION_INSTRUCTION_DEBUG = 6,
	EXCEPTION_INSTRUCTION_FAULT = 11,
	EXCEPTION_DATA_FAULT = 12,
	EXCEPTION_IRQ = 14,
	EXCEPTION_FIQ = 15,
};

void etm_power_on(unsigned cpu);
void etm_write(unsigned cpu, unsigned offset, uint32_t value);
bool etm_is_enabled(unsigned cpu);

/* Names the file that gets every range that a unit traces; flow.py reads it. */
void etm_log_to(const char *path);

/* Takes effect after the next waypoint, which in Linux is an ISB. */
void etm_set_context_id(unsigned cpu, uint32_t context_id);

/* These instructions ran in sequence, and execution went on at @next. */
void etm_retire(unsigned cpu, const struct instruction *instructions, unsigned count,
		struct location next);
void etm_exception(unsigned cpu, enum exception_number number, struct location resume);

/* Sends the atoms that the unit holds back. */
void etm_flush(unsigned cpu);
