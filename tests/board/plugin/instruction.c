/* SPDX-License-Identifier: Apache-2.0 */
#include "instruction.h"

#include <string.h>

/* The first rule that matches decides, and each table ends with one that matches all. */
struct rule {
	uint32_t mask, match;
	enum instruction_kind kind;
};

static const struct rule a64_rules[] = {
	{ 0xfc000000, 0x14000000, DIRECT_BRANCH }, /* B */
	{ 0xfc000000, 0x94000000, DIRECT_CALL }, /* BL */
	{ 0x7c000000, 0x34000000, DIRECT_BRANCH }, /* CBZ, CBNZ, TBZ, TBNZ */
	{ 0xff000000, 0x54000000, DIRECT_BRANCH }, /* B.cond */
	{ 0xfffff000, 0xd69f0000, EXCEPTION_RETURN },
	{ 0xfffffc00, 0xd63f0000, INDIRECT_CALL }, /* BLR */
	{ 0xfe000000, 0xd6000000, INDIRECT_BRANCH }, /* BR, RET */
	{ 0xfffff0ff, 0xd50330df, BARRIER }, /* ISB */
	{ 0, 0, PLAIN },
};

static const struct rule a32_rules[] = {
	{ 0xfe000000, 0xfa000000, DIRECT_CALL }, /* BLX label */
	{ 0xfffffff0, 0xf57ff060, BARRIER },
	{ 0xf0000000, 0xf0000000, PLAIN }, /* vectors and preloads */
	{ 0x0f000000, 0x0a000000, DIRECT_BRANCH },
	{ 0x0f000000, 0x0b000000, DIRECT_CALL },
	{ 0x0ffffff0, 0x012fff10, INDIRECT_BRANCH }, /* BX */
	{ 0x0ffffff0, 0x012fff30, INDIRECT_CALL }, /* BLX register */
	{ 0x0e108000, 0x08108000, INDIRECT_BRANCH }, /* LDM with the PC */
	{ 0x0e000010, 0x06000010, PLAIN }, /* media, UDF */
	{ 0x0c50f000, 0x0410f000, INDIRECT_BRANCH }, /* LDR PC */
	{ 0x0e000090, 0x00000090, PLAIN }, /* halfwords, pairs, exclusives */
	{ 0x0d800000, 0x01000000, PLAIN }, /* comparisons, hints, MSR */
	{ 0x0c00f000, 0x0000f000, INDIRECT_BRANCH }, /* arithmetic into the PC */
	{ 0, 0, PLAIN },
};

static const struct rule narrow_t32_rules[] = {
	{ 0xfe00, 0xde00, PLAIN }, /* UDF, SVC */
	{ 0xf000, 0xd000, DIRECT_BRANCH }, /* B.cond */
	{ 0xf800, 0xe000, DIRECT_BRANCH },
	{ 0xf500, 0xb100, DIRECT_BRANCH }, /* CBZ, CBNZ */
	{ 0xff80, 0x4700, INDIRECT_BRANCH }, /* BX */
	{ 0xff80, 0x4780, INDIRECT_CALL }, /* BLX register */
	{ 0xff00, 0xbd00, INDIRECT_BRANCH }, /* POP with the PC */
	{ 0xfd87, 0x4487, INDIRECT_BRANCH }, /* ADD or MOV into the PC */
	{ 0, 0, PLAIN },
};

static const struct rule wide_t32_rules[] = {
	{ 0xf800c000, 0xf000c000, DIRECT_CALL }, /* BL, BLX label */
	{ 0xf800d000, 0xf0009000, DIRECT_BRANCH },
	{ 0xfffffff0, 0xf3bf8f60, BARRIER },
	{ 0xfb80d000, 0xf3808000, PLAIN }, /* hints, MSR, UDF */
	{ 0xf800d000, 0xf0008000, DIRECT_BRANCH }, /* B.cond */
	{ 0xfff0ffe0, 0xe8d0f000, INDIRECT_BRANCH }, /* TBB, TBH */
	{ 0xff70f000, 0xf850f000, INDIRECT_BRANCH }, /* LDR PC */
	{ 0xfe508000, 0xe8108000, INDIRECT_BRANCH }, /* LDM with the PC */
	{ 0, 0, PLAIN },
};

struct instruction instruction_decode(struct location at, const void *bytes)
{
	struct instruction result = { at.address, at.isa, at.level, .size = 4 };
	const struct rule *rule = at.isa == ISA_A64 ? a64_rules : a32_rules;
	const uint16_t *halves = bytes;
	uint32_t opcode;

	if (at.isa != ISA_T32) {
		memcpy(&opcode, bytes, sizeof(opcode));
	} else if (halves[0] >= 0xe800) {
		opcode = (uint32_t)halves[0] << 16 | halves[1];
		rule = wide_t32_rules;
	} else {
		opcode = halves[0];
		result.size = 2;
		rule = narrow_t32_rules;
	}
	while ((opcode & rule->mask) != rule->match)
		rule++;
	result.kind = rule->kind;
	/* In T32 any branch can be conditional, if only through an IT block. */
	if (at.isa == ISA_A64)
		result.conditional = result.kind == DIRECT_BRANCH && opcode >> 26 != 0x05;
	else
		result.conditional =
			result.kind != BARRIER && (at.isa == ISA_T32 || opcode >> 28 < 0xe);
	return result;
}
