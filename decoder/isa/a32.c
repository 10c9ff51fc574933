/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/isa/aarch32.h"

enum { CONDITION_ALWAYS = 0xe, CONDITION_NONE = 0xf, PC_AHEAD = 8 };

static int32_t branch_offset(uint32_t opcode)
{
	return signed_field(opcode << 2, 26);
}

static int32_t exchange_offset(uint32_t opcode)
{
	return branch_offset(opcode) + (int32_t)BIT(opcode, 24) * 2;
}

/* clang-format off */
static const struct encoding without_condition[] = {
	/* BLX */
	{ 0xfe000000, 0xfa000000, BRANCH(DIRECT_CALL), .offset = exchange_offset, .switches_isa = true },
	{ 0xfe500000, 0xf8100000, BRANCH(EXCEPTION_RETURN) },      /* RFE */
	{ 0xfff000f0, 0xf5700060, .class = CLASS_ISB },
	{ 0xfff000e0, 0xf5700040, .class = CLASS_DATA_BARRIER },   /* DSB, DMB */
	{ 0, 0, .class = CLASS_PLAIN },
};

static const struct encoding with_condition[] = {
	{ 0x0f000000, 0x0a000000, BRANCH(DIRECT), .offset = branch_offset }, /* B */
	{ 0x0f000000, 0x0b000000, BRANCH(DIRECT_CALL), .offset = branch_offset }, /* BL */
	{ 0x0ff000ff, 0x0120001e, BRANCH(RETURN) },                /* BX LR */
	{ 0x0ff000f0, 0x01200010, BRANCH(INDIRECT) },              /* BX */
	{ 0x0ff000f0, 0x01200020, BRANCH(INDIRECT) },              /* BXJ */
	{ 0x0ff000f0, 0x01200030, BRANCH(INDIRECT_CALL) },         /* BLX Rm */
	{ 0x0ff000f0, 0x01600060, BRANCH(EXCEPTION_RETURN) },      /* ERET */

	{ 0x0e508000, 0x08508000, BRANCH(EXCEPTION_RETURN) },      /* LDM {..., PC}^ */
	{ 0x0e1f8000, 0x081d8000, BRANCH(RETURN) },                /* LDM SP, {..., PC} */
	{ 0x0e10a000, 0x0810a000, BRANCH(RETURN) },                /* LDM FP, {..., SP, PC} */
	{ 0x0e108000, 0x08108000, BRANCH(INDIRECT) },              /* LDM {..., PC} */
	{ 0x0ffff000, 0x049df000, BRANCH(RETURN) },                /* LDR PC, [SP], #n */
	{ 0x0e50f000, 0x0410f000, BRANCH(INDIRECT) },              /* LDR PC, [Rn, #n] */
	{ 0x0e50f010, 0x0610f000, BRANCH(INDIRECT) },              /* LDR PC, [Rn, Rm] */

	{ 0x0fff00fe, 0x03200002, .class = CLASS_WAIT },           /* WFE, WFI */
	{ 0x0fff0fff, 0x0e070f95, .class = CLASS_ISB },            /* by way of CP15 */
	{ 0x0fff0fdf, 0x0e070f9a, .class = CLASS_DATA_BARRIER },   /* by way of CP15 */
	{ 0xfff000f0, 0xe7f000f0, .class = CLASS_UNDEFINED },      /* UDF */

	/* What lies among the data-processing opcodes and has no destination in bits 15:12. */
	{ 0x0d800000, 0x01000000, .class = CLASS_PLAIN },          /* compares, MSR, hints */
	{ 0x0e000090, 0x00000090, .class = CLASS_PLAIN },          /* multiplies, LDRH, STREX */
	{ 0x0fffffff, 0x01a0f00e, BRANCH(RETURN) },                /* MOV PC, LR */
	{ 0x0c10f000, 0x0010f000, BRANCH(EXCEPTION_RETURN) },      /* SUBS PC, LR and the like */
	{ 0x0c10f000, 0x0000f000, BRANCH(INDIRECT) },              /* ADD PC and the like */
	{ 0, 0, .class = CLASS_PLAIN },
};
/* clang-format on */

struct instruction a32_classify(uint32_t opcode)
{
	unsigned int condition = opcode >> 28;
	const struct encoding *found = encoding_find(
		condition == CONDITION_NONE ? without_condition : with_condition, opcode);
	struct instruction instruction = { .class = found->class,
					   .size = 4,
					   .flags = found->flags };

	if (found->class == CLASS_BRANCH && condition < CONDITION_ALWAYS)
		instruction.flags |= CST_RANGE_CONDITIONAL;
	if (found->offset) {
		instruction.displacement = PC_AHEAD + found->offset(opcode);
		instruction.target_isa = found->switches_isa ? CST_ISA_T32 : CST_ISA_A32;
	}
	return instruction;
}
