/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/a64-address.h"

#include "common/util/macros.h"

/* A signed count of instructions, in @width bits from bit @low up. */
static struct a64_address counted(uint32_t opcode, uint64_t here, int low, int width)
{
	uint64_t sign = 1ULL << (width - 1), mask = 2 * sign - 1;
	uint64_t count = ((opcode >> low & mask) ^ sign) - sign;

	return (struct a64_address){ mask << low, here + 4 * count };
}

static struct a64_address of_adr_or_adrp(uint32_t opcode, uint64_t here)
{
	struct a64_address found = counted(opcode, BITS(opcode, 30, 29), 5, 19);

	found.field |= 3 << 29;
	found.address =
		BIT(opcode, 31) ? (here & ~0xfffULL) + (found.address << 12) : here + found.address;
	return found;
}

struct a64_address a64_find_address(uint32_t opcode, uint64_t here)
{
	if (BITS(opcode, 30, 26) == 0x05) /* b, bl */
		return counted(opcode, here, 0, 26);
	/* b.cond, cbz, and a load of a literal */
	if (BITS(opcode, 31, 24) == 0x54 || BITS(opcode, 30, 25) == 0x1a ||
	    (opcode & 0x3b000000) == 0x18000000)
		return counted(opcode, here, 5, 19);
	if (BITS(opcode, 30, 25) == 0x1b) /* tbz */
		return counted(opcode, here, 5, 14);
	if (BITS(opcode, 30, 25) == 0x3a) /* cbeq and the like */
		return counted(opcode, here, 5, 9);
	if (BITS(opcode, 28, 24) == 0x10)
		return of_adr_or_adrp(opcode, here);
	/* autiasppc and retaasppc, which only look back */
	if ((opcode & 0xffc0001f) == 0xf380001f || (opcode & 0xffc0001f) == 0x5500001f)
		return (struct a64_address){ 0xffff << 5, here - 4 * BITS(opcode, 20, 5) };
	return (struct a64_address){ 0, 0 };
}
