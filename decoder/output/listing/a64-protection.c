/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/a64-protection.h"

#include <stdio.h>

#include "common/util/macros.h"

enum { MODIFIER = 0x1f, TARGET = 0x1f << 5, STACK_POINTER = 31 };

#define HINT(number) (0xd503201f | (number) << 5)

static const struct form {
	uint32_t opcode, registers;
	const char *mnemonic, *operands;
} forms[] = {
	{ HINT(7), 0, "xpaclri", "" },
	{ HINT(8), 0, "pacia1716", "" },
	{ HINT(10), 0, "pacib1716", "" },
	{ HINT(12), 0, "autia1716", "" },
	{ HINT(14), 0, "autib1716", "" },
	{ HINT(24), 0, "paciaz", "" },
	{ HINT(25), 0, "paciasp", "" },
	{ HINT(26), 0, "pacibz", "" },
	{ HINT(27), 0, "pacibsp", "" },
	{ HINT(28), 0, "autiaz", "" },
	{ HINT(29), 0, "autiasp", "" },
	{ HINT(30), 0, "autibz", "" },
	{ HINT(31), 0, "autibsp", "" },
	{ HINT(32), 0, "bti", "" },
	{ HINT(34), 0, "bti", "c" },
	{ HINT(36), 0, "bti", "j" },
	{ HINT(38), 0, "bti", "jc" },
	{ 0xd65f0bff, 0, "retaa", "" },
	{ 0xd65f0fff, 0, "retab", "" },
	{ 0xd69f0bff, 0, "eretaa", "" },
	{ 0xd69f0fff, 0, "eretab", "" },
	{ 0xd61f081f, TARGET, "braaz", "" },
	{ 0xd61f0c1f, TARGET, "brabz", "" },
	{ 0xd63f081f, TARGET, "blraaz", "" },
	{ 0xd63f0c1f, TARGET, "blrabz", "" },
	{ 0xd71f0800, TARGET | MODIFIER, "braa", "" },
	{ 0xd71f0c00, TARGET | MODIFIER, "brab", "" },
	{ 0xd73f0800, TARGET | MODIFIER, "blraa", "" },
	{ 0xd73f0c00, TARGET | MODIFIER, "blrab", "" },
};

static void name_operands(const struct form *form, uint32_t opcode, struct a64_text *text)
{
	unsigned int target = (opcode & TARGET) >> 5, modifier = opcode & MODIFIER;

	if (!form->registers)
		snprintf(text->operands, sizeof(text->operands), "%s", form->operands);
	else if (form->registers == TARGET)
		snprintf(text->operands, sizeof(text->operands), "x%u", target);
	else if (modifier == STACK_POINTER)
		snprintf(text->operands, sizeof(text->operands), "x%u, sp", target);
	else
		snprintf(text->operands, sizeof(text->operands), "x%u, x%u", target, modifier);
}

bool a64_name_protection(uint32_t opcode, struct a64_text *text)
{
	for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
		if ((opcode & ~form->registers) == form->opcode) {
			text->mnemonic = form->mnemonic;
			name_operands(form, opcode, text);
			return true;
		}
	}
	return false;
}
