/* SPDX-License-Identifier: Apache-2.0 */
/* The bulk parser of ETMv3 and PTM: atoms, plain branches and their cycle counts. */
#pragma once

#include "decoder/protocol/etm3/shared.h"

/* Copies, which the compiler can keep in registers. */
struct etm3_run {
	struct etm3 state;
	struct byte_reader reader;
	element_list elements;
	struct atoms atoms; /* not yet added */
};

enum {
	LONGEST_RUN_PACKET = 10, /* a full branch and a full cycle count */
	MOST_HEADER_ATOMS = 16,
};

static ALWAYS_INLINE struct element *run_take_atoms(struct etm3_run *run)
{
	struct element *flow = add_atoms(&run->elements, run->atoms);

	run->atoms = (struct atoms){ 0 };
	return flow;
}

static ALWAYS_INLINE void run_add_atoms(struct etm3_run *run, struct atoms more)
{
	if (UNLIKELY(run->atoms.count >= MAX_ELEMENT_ATOMS - MOST_HEADER_ATOMS))
		run_take_atoms(run);
	run->atoms.bits |= more.bits << run->atoms.count;
	run->atoms.count += more.count;
}

/* Ends the pending atoms with an address. False for a branch that is not a plain one. */
static ALWAYS_INLINE bool run_branch(struct etm3_run *run, uint8_t header, struct atoms implied)
{
	struct branch branch = read_branch(&run->state, &run->reader, header);

	if (UNLIKELY(branch.form != BRANCH_PLAIN))
		return false;
	etm3_move_to(&run->state, branch);
	run_add_atoms(run, implied);
	etm3_set_address(&run->state, run_take_atoms(run));
	return true;
}

/* Calls @step for each header until it declines one. */
static ALWAYS_INLINE size_t etm3_parse_run(struct etm3 *state, const uint8_t *bytes, size_t size,
					   element_list *elements, bool is_timed,
					   bool (*step)(struct etm3_run *run, uint8_t header,
							bool is_timed))
{
	struct etm3_run run = { *state, { bytes, SIZE_MAX, 0 }, *elements, { 0 } };
	size_t used = 0;

	if (!state->has_address)
		return 0;
	while (used + LONGEST_RUN_PACKET <= size && step(&run, read_byte(&run.reader), is_timed))
		used = run.reader.used;
	if (run.atoms.count)
		run_take_atoms(&run);
	state->address = run.state.address;
	state->instruction_set = run.state.instruction_set;
	state->idle_cycles = run.state.idle_cycles;
	state->can_cancel = run.state.can_cancel;
	elements->count = run.elements.count;
	return used;
}
