/* SPDX-License-Identifier: Apache-2.0 */
/* Works out, from the blocks that QEMU enters, which instructions retired and what stopped them. */
#pragma once

#include "instruction.h"

#define VECTOR_TABLE_BYTES 0x800ull
#define VECTOR_BYTES 0x80

struct block {
	unsigned count;
	struct instruction instructions[];
};

/* Translated code adds one for each instruction that it begins. All CPUs share one thread. */
extern uint64_t instructions_begun;
/* 0 until a vector for exceptions from the kernel has been translated. */
extern uint64_t vector_table;

void execution_enter_block(unsigned cpu, void *block);

/* The kernel's exception entry has revealed where the interrupted code is to go on. */
void execution_resumes_at(unsigned cpu, struct location resume);
