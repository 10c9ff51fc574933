/* SPDX-License-Identifier: Apache-2.0 */
/* Turns what each CPU runs into ETMv4.0 or ETE trace, as its unit is programmed. */
#pragma once

#include "instruction.h"

enum exception_number {
	EXCEPTION_CALL = 2,
	EXCEPTION_TRAP = 3,
	EXCEPTION_INSTRUCTION_DEBUG = 6,
	EXCEPTION_INSTRUCTION_FAULT = 11,
	EXCEPTION_DATA_FAULT = 12,
	EXCEPTION_IRQ = 14,
	EXCEPTION_FIQ = 15,
};

void etm_enable(unsigned cpu);
void etm_disable(unsigned cpu);
bool etm_is_enabled(unsigned cpu);

/* Whether the kernel's instructions can be traced, or can start or stop the trace. */
bool etm_needs_kernel(unsigned cpu);

/* Names the file that gets every range that a unit traces; flow.py reads it. */
void etm_log_to(const char *path);

/* In traced code it takes effect after the next waypoint, which in Linux is an ISB. */
void etm_context_id_written(unsigned cpu);

/* These instructions ran in sequence, and then the one at @next. Only the last can be a waypoint.
 */
void etm_retire(unsigned cpu, const struct instruction *instructions, unsigned count,
		struct location next);
void etm_exception(unsigned cpu, enum exception_number number, struct location resume);

/* Sends the atoms that the unit holds back. */
void etm_flush(unsigned cpu);
void etm_flush_all(void);
