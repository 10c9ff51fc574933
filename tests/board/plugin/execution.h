/* SPDX-License-Identifier: Apache-2.0 */
/* Works out, from the blocks that QEMU enters, which instructions retired and what stopped them. */
#pragma once

#include "instruction.h"

struct block {
	bool is_vector;
	struct instruction instructions[];
};

/* Translated code adds one for each instruction that it begins. All CPUs share one thread. */
extern uint64_t instructions_begun;

void execution_enter_block(unsigned cpu, void *block);

/* The kernel's exception entry has revealed where the interrupted code is to go on. */
void execution_resumes_at(unsigned cpu, struct location resume);
