/* SPDX-License-Identifier: Apache-2.0 */
/* What an ETM needs to know of an instruction. This shares no code with the decoder under test. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum isa { ISA_A64, ISA_A32, ISA_T32 };

enum instruction_kind {
	PLAIN,
	/* The rest are waypoints: each gives an atom. */
	BARRIER,
	DIRECT_BRANCH,
	DIRECT_CALL,
	INDIRECT_BRANCH,
	INDIRECT_CALL,
	EXCEPTION_RETURN,
};

struct location {
	uint64_t address;
	uint8_t isa, level;
};

struct instruction {
	uint64_t address;
	uint8_t isa, level, size, kind;
	bool conditional;
};

struct instruction instruction_decode(struct location at, const void *bytes);

static inline bool is_waypoint(const struct instruction *instruction)
{
	return instruction->kind >= BARRIER;
}

static inline struct location location_of(const struct instruction *instruction)
{
	return (struct location){ instruction->address, instruction->isa, instruction->level };
}

static inline struct location location_after(const struct instruction *instruction)
{
	return (struct location){ instruction->address + instruction->size, instruction->isa,
				  instruction->level };
}

static inline bool same_location(struct location a, struct location b)
{
	return a.address == b.address && a.isa == b.isa;
}
