/* SPDX-License-Identifier: Apache-2.0 */
/* Works out, from the blocks that QEMU enters, which instructions retired and what stopped them. */
#pragma once

#include "qemu.h"

void execution_translate(uint64_t plugin, void *tb);

/* Call this before QEMU takes the exception. */
void execution_exception(struct qemu_cpu *cpu);

/*
 * Watched code is slower to translate and to run, so the kernel's is left alone until a unit first
 * needs it. Call this whenever a CPU's exception level may have changed.
 */
void execution_choose_watching(struct qemu_cpu *cpu, void *unused);

/* The CPU's unit has been enabled. */
void execution_follow(unsigned cpu, bool in_kernel);
