/* SPDX-License-Identifier: Apache-2.0 */
/* The fields and packets that ETMv3 and PTM have in common. */
#pragma once

#include "decoder/protocol/etm3/etm3.h"
#include "decoder/protocol/sync.h"

enum { HEADER_I_SYNC = 0x08, HEADER_EXCEPTION_RETURN = 0x76 };

/* One packet being parsed. */
struct etm3_parse {
	struct etm3 *state;
	struct byte_reader reader;
	struct packet *packet;
	element_list *elements;
};

enum branch_form {
	BRANCH_PLAIN,
	BRANCH_WITH_EXCEPTION, /* exception bytes follow */
	BRANCH_OLD_EXCEPTION, /* the last address byte holds the exception */
	BRANCH_BAD,
};

struct branch {
	uint32_t address;
	uint8_t instruction_set;
	uint8_t form;
	uint8_t last_byte;
};

struct etm3_exception {
	uint32_t number; /* 0 if only the core's state changed */
	bool cancels;
};

static ALWAYS_INLINE bool is_branch_header(uint8_t header)
{
	return header & 1;
}

static ALWAYS_INLINE bool is_atom_header(uint8_t header)
{
	return (header & 0x81) == 0x80;
}

static inline bool is_timestamp_header(uint8_t header)
{
	return (header & 0xfb) == 0x42;
}

/* The fifth byte gives the instruction set, by how many address bits are left for it. */
static inline struct branch finish_full_branch(uint32_t bits, uint8_t byte)
{
	struct branch branch = { .instruction_set = ETM3_ARM, .last_byte = byte };

	if (byte & 0x80) {
		branch.form = BRANCH_OLD_EXCEPTION;
	} else if (byte & 0x38) {
		branch.form = byte & 0x40 ? BRANCH_WITH_EXCEPTION : BRANCH_PLAIN;
		if (byte & 0x30)
			branch.instruction_set = byte & 0x20 ? ETM3_JAZELLE : ETM3_THUMB;
	} else {
		branch.form = BRANCH_BAD;
	}
	branch.address = (bits | (uint32_t)byte << 27) << branch.instruction_set;
	return branch;
}

/* Reads the rest of the compressed address that starts with @byte. */
static ALWAYS_INLINE struct branch read_branch(const struct etm3 *state, struct byte_reader *reader,
					       uint8_t byte)
{
	struct branch branch = { .instruction_set = state->instruction_set };
	uint32_t bits = BITS(byte, 6, 1);
	unsigned int width = 6;

	for (; byte & 0x80; width += 7) {
		byte = read_byte(reader);
		if (width == 27)
			return finish_full_branch(bits, byte);
		bits |= (uint32_t)(byte & 0x7f) << width;
	}
	if (width > 6 && state->config.has_short_exceptions) {
		width--;
		branch.form = BIT(bits, width) ? BRANCH_WITH_EXCEPTION : BRANCH_PLAIN;
		bits &= ~(1U << width);
	}
	width += branch.instruction_set;
	branch.address = state->address >> width << width | bits << branch.instruction_set;
	return branch;
}

static ALWAYS_INLINE void etm3_move_to(struct etm3 *state, struct branch branch)
{
	state->address = branch.address;
	state->instruction_set = branch.instruction_set;
}

/* Until an I-sync has come, a compressed address has nothing to build on. */
static ALWAYS_INLINE void etm3_set_address(const struct etm3 *state, struct element *element)
{
	if (UNLIKELY(!state->has_address))
		return;
	element->flags |= ELEMENT_HAS_ADDRESS;
	element->address = state->address;
	if (state->instruction_set == ETM3_ARM)
		element->isa = CST_ISA_A32;
	else if (state->instruction_set == ETM3_JAZELLE || state->is_thumb_ee ||
		 state->config.splits_thumb)
		element->isa = CST_ISA_OTHER;
	else
		element->isa = CST_ISA_T32;
}

struct atoms {
	uint64_t bits; /* oldest in bit 0, set for executed */
	unsigned int count;
};

static ALWAYS_INLINE struct element *add_atoms(element_list *elements, struct atoms atoms)
{
	struct element *flow = element_add(elements, ELEMENT_FLOW);

	flow->atoms = atoms.bits;
	flow->count = (uint8_t)atoms.count;
	return flow;
}

static ALWAYS_INLINE void add_cycles(element_list *elements, uint64_t cycles)
{
	element_add(elements, ELEMENT_CYCLES)->value = cycles;
}

static inline void etm3_end_idling(struct etm3 *state, element_list *elements)
{
	if (state->idle_cycles)
		add_cycles(elements, state->idle_cycles);
	state->idle_cycles = 0;
}

void etm3_init_shared(struct etm3 *state, const struct cst_unit *unit, struct flow_rules *rules);

/* Sees to sync and incomplete packets. @parse_body gives a packet's name, or NULL for a bad one. */
bool etm3_parse_packet(struct etm3 *state, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements,
		       const char *(*parse_body)(struct etm3_parse *parse, uint8_t header));
/* The packets that are the same in both. */
const char *etm3_parse_shared(struct etm3_parse *parse, uint8_t header);

struct i_sync {
	uint32_t address, context_id;
	uint8_t information;
	bool has_cycles;
	uint64_t cycles;
};

enum sync_reason { SYNC_PERIODIC, SYNC_TRACE_ON, SYNC_AFTER_OVERFLOW, SYNC_AFTER_DEBUG };

static inline enum sync_reason i_sync_reason(const struct i_sync *sync)
{
	return (enum sync_reason)BITS(sync->information, 6, 5);
}

/* Adds all of its elements but the address. */
void etm3_apply_i_sync(struct etm3_parse *parse, const struct i_sync *sync);
void etm3_add_address(struct etm3_parse *parse);
/* Makes the last instruction certain, and gives the cycles since. */
void etm3_commit(struct etm3 *state, element_list *elements);

/* Reads what @branch says of an exception, and takes the core's new state from it. */
struct etm3_exception etm3_read_exception(struct etm3_parse *parse, struct branch branch);
/* Adds the exception, if it is one, with the context and address that it leads to. */
void etm3_add_exception(struct etm3_parse *parse, uint32_t number);
struct element *etm3_add_context(struct etm3_parse *parse);
