/* SPDX-License-Identifier: Apache-2.0 */
/* What the A32 and T32 tables share. */
#pragma once

#include "common/util/macros.h"
#include "decoder/isa/isa.h"

enum {
	DIRECT = CST_RANGE_BRANCH,
	DIRECT_IF = DIRECT | CST_RANGE_CONDITIONAL,
	DIRECT_CALL = DIRECT | CST_RANGE_CALL,
	INDIRECT = CST_RANGE_BRANCH | CST_RANGE_INDIRECT,
	INDIRECT_CALL = INDIRECT | CST_RANGE_CALL,
	RETURN = INDIRECT | CST_RANGE_RETURN,
	EXCEPTION_RETURN = INDIRECT | CST_RANGE_EXCEPTION_RETURN,
};

/* The first row that matches decides, and a table ends with one that matches anything. */
struct encoding {
	uint32_t mask, match;
	uint8_t class, flags;
	/* Of a direct branch: the target, from the PC as the instruction reads it. */
	int32_t (*offset)(uint32_t opcode);
	bool switches_isa;
};

#define BRANCH(sort) .class = CLASS_BRANCH, .flags = (sort)

static inline const struct encoding *encoding_find(const struct encoding *table, uint32_t opcode)
{
	while ((opcode & table->mask) != table->match)
		table++;
	return table;
}

static inline int32_t signed_field(uint32_t value, unsigned int width)
{
	return (int32_t)(value << (32 - width)) >> (32 - width);
}
