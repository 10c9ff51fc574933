/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/a64-stand-in.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/util/macros.h"

enum { RT = 0x1f, RN = 0x1f << 5, RT2 = 0x1f << 10, RS = 0x1f << 16, SP_OR_ZR = 31 };

static const struct encoding {
	uint32_t mask, value;
	uint32_t ones, zeros; /* unused bits, which should have these values */
	bool has_clashes; /* it should not use one register twice */
} encodings[] = {
	{ 0x3f200000, 0x38000000, 0, 0, true }, /* ldtr, and loads that write back */
	{ 0xff200400, 0xf8200400, 0, 0, true }, /* ldraa */
	{ 0x3a000000, 0x28000000, 0, 0, true }, /* ldp, stp */
	{ 0xbfe00000, 0x88600000, RS, 0, true }, /* ldxp */
	{ 0x3f600000, 0x08400000, RS | RT2, 0, false }, /* ldxr, ldar */
	{ 0x3fe00000, 0x08800000, RS | RT2, 0, false }, /* stlr */
	{ 0x3fe00000, 0x08000000, RT2, 0, false }, /* stxr */
	{ 0xbfc00000, 0x91800000, 0, 0xc000, false }, /* addg, subg */
	{ 0xff20fc0f, 0x1e202008, 0, RS, false }, /* fcmp with zero */
};

static struct encoding encoding_of(uint32_t opcode)
{
	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if ((opcode & encodings[i].mask) == encodings[i].value)
			return encodings[i];
	return (struct encoding){ 0 };
}

uint32_t a64_stand_in(uint32_t opcode)
{
	const struct encoding encoding = encoding_of(opcode);

	opcode = (opcode | encoding.ones) & ~encoding.zeros;
	if (!encoding.has_clashes)
		return opcode;
	/* The base becomes sp, and the first register one that the second is not. */
	return (opcode & ~RT) | RN | (BITS(opcode, 14, 10) + 1) % SP_OR_ZR;
}

void a64_restore_registers(uint32_t opcode, char *text, size_t room)
{
	unsigned int first = BITS(opcode, 4, 0), base = BITS(opcode, 9, 5);
	char mnemonic[16], letter, middle[16], rest[32] = "", number[4] = "zr", base_name[4] = "sp";

	if (!encoding_of(opcode).has_clashes ||
	    sscanf(text, "%15s %c%*[0-9]%15[^[][sp%31[^\n]", mnemonic, &letter, middle, rest) < 4)
		return;
	if (first != SP_OR_ZR || !strchr("wx", letter))
		snprintf(number, sizeof(number), "%u", first);
	if (base != SP_OR_ZR)
		snprintf(base_name, sizeof(base_name), "x%u", base);
	snprintf(text, room, "%s %c%s%s[%s%s", mnemonic, letter, number, middle, base_name, rest);
}
