/* SPDX-License-Identifier: Apache-2.0 */
#include "execution.h"

#include "etm.h"
#include "machine.h"

enum { MAX_HELD = 32 };
enum vector_kind { SYNCHRONOUS, IRQ, FIQ, SYSTEM_ERROR };

struct visit {
	const struct block *block;
	unsigned begun;
};

/*
 * The outcome of a branch just before an exception is not known until the kernel saves ELR. Till
 * then the interrupted visit is held back, and so are those that follow it.
 */
struct cpu {
	struct visit current, held[MAX_HELD];
	unsigned held_count;
};

static struct cpu cpus[CPU_COUNT];
static struct cpu *latest_cpu = cpus;
uint64_t instructions_begun, vector_table;

/* Asked at each entry: a resumed machine can translate a user vector before the table is found. */
static bool is_vector(const struct block *block)
{
	uint64_t offset = block->instructions->address - vector_table;

	return vector_table && offset < VECTOR_TABLE_BYTES && offset % VECTOR_BYTES == 0;
}

static const struct instruction *last_of(struct visit visit)
{
	return &visit.block->instructions[visit.begun - 1];
}

/* Returns whether the last instruction was abandoned, to be run again from its start. */
static bool retire(unsigned cpu, struct visit visit, struct location next, bool faulted)
{
	if (!visit.begun)
		return false;
	const struct instruction *last = last_of(visit);
	bool abandoned = next.address == last->address && (faulted || !is_waypoint(last));

	if (visit.begun > abandoned)
		etm_retire(cpu, visit.block->instructions, visit.begun - abandoned, next);
	return abandoned;
}

void execution_enter_block(unsigned cpu, void *block)
{
	const struct block *entered = block;
	struct cpu *state = &cpus[cpu];

	latest_cpu->current.begun = instructions_begun;
	latest_cpu = state;
	instructions_begun = 0;
	if (etm_is_enabled(cpu)) {
		if (state->held_count == MAX_HELD)
			machine_fail("an exception entry did not save ELR where expected");
		if (state->held_count || is_vector(entered))
			state->held[state->held_count++] = state->current;
		else
			retire(cpu, state->current, location_of(entered->instructions), false);
	}
	state->current.block = entered;
}

static enum exception_number identify(enum vector_kind vector, struct visit visit, bool abandoned)
{
	if (vector != SYNCHRONOUS)
		return vector == IRQ   ? EXCEPTION_IRQ
		       : vector == FIQ ? EXCEPTION_FIQ
				       : EXCEPTION_SYSTEM_ERROR;
	if (!abandoned)
		return visit.begun && last_of(visit)->kind == SYSTEM_CALL
			       ? EXCEPTION_CALL
			       : EXCEPTION_INSTRUCTION_FAULT;
	switch (last_of(visit)->kind) {
	case BREAKPOINT:
		return EXCEPTION_INSTRUCTION_DEBUG;
	case PLAIN:
		return EXCEPTION_TRAP;
	default:
		return EXCEPTION_DATA_FAULT;
	}
}

static struct location after_held(const struct cpu *state, unsigned index)
{
	struct visit next = index + 1 < state->held_count ? state->held[index + 1] : state->current;

	return location_of(next.block->instructions);
}

void execution_resumes_at(unsigned cpu, struct location resume)
{
	struct cpu *state = &cpus[cpu];

	if (!state->held_count)
		return;
	enum vector_kind vector = after_held(state, 0).address >> 7 & 3;
	bool abandoned = retire(cpu, state->held[0], resume, vector == SYNCHRONOUS);

	etm_exception(cpu, identify(vector, state->held[0], abandoned), resume);
	for (unsigned i = 1; i < state->held_count; i++)
		retire(cpu, state->held[i], after_held(state, i), false);
	state->held_count = 0;
}
