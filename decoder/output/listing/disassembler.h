/* SPDX-License-Identifier: Apache-2.0 */
/* The text of instructions. Flow never depends on it. */
#pragma once

#include <cstrace/record.h>

#include "decoder/output/writer.h"

struct disassembler;

/* Fails, with the cause and a next step, if every instruction would be written as ".inst". */
int disassembler_check(struct cst_error **error);

/* Cheap, since LLVM is not loaded until it is needed. NULL when memory runs out. */
struct disassembler *disassembler_new(void);
void disassembler_free(struct disassembler *disassembler);

/*
 * Writes the instruction that lies @at bytes into @block, or ".inst 0x..." if it has no name. An IT
 * instruction governs the calls after it for as long as they go through its code in order.
 */
void disassemble(struct disassembler *disassembler, struct writer *out,
		 const struct cst_block *block, size_t at, uint64_t address);
