/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The guest's clock. Each CPU that is awake runs one instruction a nanosecond, and time leaps to
 * the next timer when all sleep. So nothing that the guest measures depends on the host.
 *
 * QEMU counts instructions, but gives all CPUs one instruction a nanosecond between them, and lets
 * the first busy one keep the host's thread. Here they take short, fair turns, and while N are
 * awake an instruction moves the clock by 1/N of a nanosecond.
 */
#pragma once

#include "qemu.h"

void clock_install(void);

void clock_begin_turn(struct qemu_cpu *cpu);
void clock_end_turn(struct qemu_cpu *cpu);
/* QEMU has stopped before a block, perhaps because the turn has no room for it. */
void clock_block_not_entered(struct qemu_cpu *cpu);

/* In nanoseconds. */
int64_t clock_now(void);

/* How many instructions the running CPU has run, up to the end of the block that it is in. */
uint64_t clock_instructions(void);

/* Has the running CPU wait for this many nanoseconds. */
void clock_stall(unsigned duration);
