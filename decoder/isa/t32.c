/* SPDX-License-Identifier: Apache-2.0 */
/* The A, R and M profiles give no opcode two meanings, so one table serves them all. */
#include "decoder/isa/aarch32.h"

enum { PC_AHEAD = 4 };

static int32_t narrow_conditional_offset(uint32_t opcode)
{
	return signed_field(opcode << 1, 9);
}

static int32_t narrow_offset(uint32_t opcode)
{
	return signed_field(opcode << 1, 12);
}

static int32_t compare_offset(uint32_t opcode)
{
	return (int32_t)(BIT(opcode, 9) << 6 | BITS(opcode, 7, 3) << 1);
}

static int32_t wide_conditional_offset(uint32_t opcode)
{
	return signed_field(BIT(opcode, 26) << 20 | BIT(opcode, 11) << 19 | BIT(opcode, 13) << 18 |
				    BITS(opcode, 21, 16) << 12 | BITS(opcode, 10, 0) << 1,
			    21);
}

static int32_t wide_offset(uint32_t opcode)
{
	uint32_t sign = BIT(opcode, 26);
	uint32_t i1 = BIT(opcode, 13) == sign;
	uint32_t i2 = BIT(opcode, 11) == sign;

	return signed_field(sign << 24 | i1 << 23 | i2 << 22 | BITS(opcode, 25, 16) << 12 |
				    BITS(opcode, 10, 0) << 1,
			    25);
}

static int32_t loop_start_offset(uint32_t opcode)
{
	return (int32_t)(BITS(opcode, 10, 1) << 2 | BIT(opcode, 11) << 1);
}

static int32_t loop_end_offset(uint32_t opcode)
{
	return -loop_start_offset(opcode);
}

/* clang-format off */
static const struct encoding narrow[] = {
	{ 0xff00, 0xde00, .class = CLASS_UNDEFINED },              /* UDF */
	{ 0xff00, 0xdf00, .class = CLASS_PLAIN },                  /* SVC */
	{ 0xf000, 0xd000, BRANCH(DIRECT_IF), .offset = narrow_conditional_offset }, /* B<c> */
	{ 0xf800, 0xe000, BRANCH(DIRECT), .offset = narrow_offset }, /* B */
	{ 0xf500, 0xb100, BRANCH(DIRECT_IF), .offset = compare_offset }, /* CBZ, CBNZ */
	{ 0xfff8, 0x4770, BRANCH(RETURN) },                        /* BX LR, BXNS LR */
	{ 0xff80, 0x4700, BRANCH(INDIRECT) },                      /* BX, BXNS */
	{ 0xff80, 0x4780, BRANCH(INDIRECT_CALL) },                 /* BLX, BLXNS */
	{ 0xff00, 0xbd00, BRANCH(RETURN) },                        /* POP {..., PC} */
	{ 0xffff, 0x46f7, BRANCH(RETURN) },                        /* MOV PC, LR */
	{ 0xfd87, 0x4487, BRANCH(INDIRECT) },                      /* ADD PC; MOV PC */
	{ 0xffef, 0xbf20, .class = CLASS_WAIT },                   /* WFE, WFI */
	{ 0, 0, .class = CLASS_PLAIN },
};

/* The first halfword is the high one. */
static const struct encoding wide[] = {
	{ 0xf800d000, 0xf0009000, BRANCH(DIRECT), .offset = wide_offset }, /* B */
	{ 0xf800d000, 0xf000d000, BRANCH(DIRECT_CALL), .offset = wide_offset }, /* BL */
	/* BLX */
	{ 0xf800d001, 0xf000c000, BRANCH(DIRECT_CALL), .offset = wide_offset, .switches_isa = true },

	/*
	 * Armv8.1-M loops. Even the LE that has no count falls through once its loop is over.
	 * DLS and the branch-future hints, their neighbours, do not branch.
	 */
	{ 0xffcff001, 0xf00fc001, BRANCH(DIRECT_IF), .offset = loop_end_offset }, /* LE, LETP */
	{ 0xffc0f001, 0xf000c001, BRANCH(DIRECT_IF), .offset = loop_start_offset }, /* WLSTP */
	{ 0xfff0f001, 0xf040c001, BRANCH(DIRECT_IF), .offset = loop_start_offset }, /* WLS */

	/* Control instructions take the two conditions that B<c> has no use for. */
	{ 0xfff0d000, 0xf3c08000, BRANCH(INDIRECT) },              /* BXJ */
	{ 0xfff0d000, 0xf3d08000, BRANCH(EXCEPTION_RETURN) },      /* SUBS PC, LR; ERET */
	{ 0xfff0d7fe, 0xf3a08002, .class = CLASS_WAIT },           /* WFE, WFI */
	{ 0xfff0d0f0, 0xf3b08060, .class = CLASS_ISB },
	{ 0xfff0d0e0, 0xf3b08040, .class = CLASS_DATA_BARRIER },   /* DSB, DMB */
	{ 0xfff0f000, 0xf7f0a000, .class = CLASS_UNDEFINED },      /* UDF */
	{ 0xfb80d000, 0xf3808000, .class = CLASS_PLAIN },
	{ 0xf800d000, 0xf0008000, BRANCH(DIRECT_IF), .offset = wide_conditional_offset }, /* B<c> */

	{ 0xfff0ffe0, 0xe8d0f000, BRANCH(INDIRECT) },              /* TBB, TBH */
	{ 0xffd00000, 0xe8100000, BRANCH(EXCEPTION_RETURN) },      /* RFEDB */
	{ 0xffd00000, 0xe9900000, BRANCH(EXCEPTION_RETURN) },      /* RFEIA */
	{ 0xffff0000, 0xe89f0000, .class = CLASS_PLAIN },          /* CLRM */
	{ 0xffdf8000, 0xe89d8000, BRANCH(RETURN) },                /* POP {..., PC} */
	{ 0xffd08000, 0xe8908000, BRANCH(INDIRECT) },              /* LDMIA {..., PC} */
	{ 0xffd08000, 0xe9108000, BRANCH(INDIRECT) },              /* LDMDB {..., PC} */
	{ 0xffffff00, 0xf85dfb00, BRANCH(RETURN) },                /* LDR PC, [SP], #n */
	{ 0xff70f000, 0xf850f000, BRANCH(INDIRECT) },              /* LDR PC */
	{ 0xfff0fff0, 0xfb50ef10, BRANCH(RETURN) },                /* BXAUT LR */
	{ 0xfff00ff0, 0xfb500f10, BRANCH(INDIRECT) },              /* BXAUT */

	{ 0xffff0fff, 0xee070f95, .class = CLASS_ISB },            /* by way of CP15 */
	{ 0xffff0fdf, 0xee070f9a, .class = CLASS_DATA_BARRIER },   /* by way of CP15 */
	{ 0, 0, .class = CLASS_PLAIN },
};
/* clang-format on */

/* The lowest set bit of the mask ends the block. With none it is a hint, such as NOP. */
static uint8_t it_length(uint16_t opcode)
{
	if (opcode >> 8 != 0xbf || !(opcode & 0xf))
		return 0;
	return (uint8_t)(4 - __builtin_ctz(opcode));
}

struct instruction t32_classify(uint16_t first, uint16_t second, uint64_t address)
{
	uint8_t size = (uint8_t)t32_size(first);
	uint32_t opcode = size == 4 ? (uint32_t)first << 16 | second : first;
	const struct encoding *found = encoding_find(size == 4 ? wide : narrow, opcode);
	struct instruction instruction = {
		.class = found->class,
		.size = size,
		.flags = found->flags,
		.it_length = it_length(first),
	};

	if (found->offset) {
		instruction.displacement = PC_AHEAD + found->offset(opcode);
		instruction.target_isa = found->switches_isa ? CST_ISA_A32 : CST_ISA_T32;
	}
	if (found->switches_isa)
		instruction.displacement -= (int32_t)(address & 2);
	return instruction;
}
