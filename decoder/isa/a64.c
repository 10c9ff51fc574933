/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/isa/isa.h"

#include "common/util/macros.h"

enum {
	JUMP = CST_RANGE_BRANCH,
	CONDITIONAL = JUMP | CST_RANGE_CONDITIONAL,
	CALL = JUMP | CST_RANGE_CALL,
	INDIRECT = JUMP | CST_RANGE_INDIRECT,
	RETURN = INDIRECT | CST_RANGE_RETURN,
};

static const struct rule {
	uint32_t mask, match;
	uint8_t class, flags;
	uint8_t offset_low, offset_bits; /* a direct branch's signed count of words */
} rules[] = {
	{ 0xff000000, 0x54000000, CLASS_BRANCH, CONDITIONAL, 5, 19 }, /* B.cond, BC.cond */
	{ 0xfc000000, 0x14000000, CLASS_BRANCH, JUMP, 0, 26 }, /* B */
	{ 0xfc000000, 0x94000000, CLASS_BRANCH, CALL, 0, 26 }, /* BL */
	{ 0x7e000000, 0x34000000, CLASS_BRANCH, CONDITIONAL, 5, 19 }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CLASS_BRANCH, CONDITIONAL, 5, 14 }, /* TBZ, TBNZ */
	{ 0x7e000000, 0x74000000, CLASS_BRANCH, CONDITIONAL, 5, 9 }, /* CB<cc>, CBB<cc>, CBH<cc> */
	/* These four cover their pointer authentication forms. */
	{ 0xffff0000, 0xd65f0000, CLASS_BRANCH, RETURN, 0, 0 }, /* RET */
	{ 0xfeff0000, 0xd61f0000, CLASS_BRANCH, INDIRECT, 0, 0 }, /* BR */
	{ 0xfeff0000, 0xd63f0000, CLASS_BRANCH, INDIRECT | CALL, 0, 0 }, /* BLR */
	{ 0xffff0000, 0xd69f0000, CLASS_BRANCH, INDIRECT | CST_RANGE_EXCEPTION_RETURN, 0,
	  0 }, /* ERET */
	{ 0xffff0000, 0xd6ff0000, CLASS_BRANCH, INDIRECT, 0, 0 }, /* TEXIT */
	{ 0xffc0001f, 0x5500001f, CLASS_BRANCH, RETURN, 0, 0 }, /* RETAASPPC, RETABSPPC */
	{ 0xfffff0ff, 0xd50330df, CLASS_ISB, 0, 0, 0 },
	{ 0xfffff0df, 0xd503309f, CLASS_DATA_BARRIER, 0, 0, 0 }, /* DSB, DMB */
	{ 0xffffffdf, 0xd503205f, CLASS_WAIT, 0, 0, 0 }, /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, CLASS_WAIT, 0, 0, 0 }, /* WFET, WFIT */
	{ 0xffffffe0, 0xd5233060, CLASS_TSTART, 0, 0, 0 },
};

struct instruction a64_classify(uint32_t opcode)
{
	struct instruction instruction = { .class = CLASS_PLAIN,
					   .size = 4,
					   .target_isa = CST_ISA_A64 };

	if (opcode >> 16 == 0)
		instruction.class = CLASS_UNDEFINED;
	/* Every rule is in the encoding group for branches and system instructions. */
	if (BITS(opcode, 28, 26) != 5)
		return instruction;
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
		if ((opcode & rule->mask) != rule->match)
			continue;
		instruction.class = rule->class;
		instruction.flags = rule->flags;
		if (rule->offset_bits)
			instruction.displacement =
				4 * ((int32_t)(opcode >> rule->offset_low
								 << (32 - rule->offset_bits)) >>
				     (32 - rule->offset_bits));
		break;
	}
	return instruction;
}
