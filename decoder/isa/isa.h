/* SPDX-License-Identifier: Apache-2.0 */
/* What the follower needs to know of an instruction. Called only when a block is first built. */
#pragma once

#include <stddef.h>

#include <cstrace/instruction.h>

#include "common/util/bytes.h"

/* Bits, so that a set of them can say which instructions a trace unit gives an atom for. */
enum instruction_class {
	CLASS_PLAIN = 1 << 0,
	CLASS_BRANCH = 1 << 1,
	CLASS_ISB = 1 << 2,
	CLASS_DATA_BARRIER = 1 << 3, /* DMB, DSB */
	CLASS_WAIT = 1 << 4, /* WFI, WFE, WFIT, WFET */
	CLASS_TSTART = 1 << 5,
	CLASS_UNDEFINED = 1 << 6, /* it can only raise an exception */
};

struct instruction {
	uint8_t class; /* one of enum instruction_class */
	uint8_t size;
	uint8_t flags; /* of a branch: enum cst_range_flag, less CST_RANGE_TAKEN */
	uint8_t target_isa; /* of a direct branch */
	uint8_t it_length; /* of T32's IT: how many instructions it makes conditional */
	int32_t displacement; /* of a direct branch's target, from this instruction's address */
};

struct instruction a64_classify(uint32_t opcode);
struct instruction a32_classify(uint32_t opcode);
/*
 * @second is ignored if @first is a whole instruction. Only bit 1 of @address matters, to BLX.
 * CST_RANGE_CONDITIONAL reflects the encoding alone, not an IT block around it.
 */
struct instruction t32_classify(uint16_t first, uint16_t second, uint64_t address);

static inline size_t t32_size(uint16_t first)
{
	return first >= 0xe800 ? 4 : 2;
}

static inline struct instruction instruction_classify(const uint8_t *code, uint64_t address,
						      enum cst_isa isa)
{
	if (isa == CST_ISA_A64)
		return a64_classify(load_le32(code));
	if (isa == CST_ISA_A32)
		return a32_classify(load_le32(code));
	return t32_classify(load_le16(code),
			    cst_instruction_size(code, isa) == 4 ? load_le16(code + 2) : 0,
			    address);
}
