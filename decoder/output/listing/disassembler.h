/* SPDX-License-Identifier: Apache-2.0 */
/* The text of instructions. Flow never depends on it. */
#pragma once

#include <cstrace/record.h>

#include "decoder/output/writer.h"

struct disassembler;

/* NULL when memory runs out. */
struct disassembler *disassembler_new(void);
void disassembler_free(struct disassembler *disassembler);

/* Writes the instruction that lies @at bytes into @block, or ".inst 0x..." if it has no name. */
void disassemble(struct disassembler *disassembler, struct writer *out,
		 const struct cst_block *block, size_t at, uint64_t address);
