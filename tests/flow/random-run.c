/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/flow/random-run.h"

#include "common/util/hash-map.h"

#define NOP 0xd503201fU
#define RET 0xd65f03c0U
#define BLR 0xd63f0020U
#define B 0x14000000U
#define BL 0x94000000U
#define B_NE 0x54000001U

enum { MAX_DEPTH = 12, STACK_DEPTH = 8, SYNC_PERIOD = 1024 };

struct core {
	struct random_run *run;
	uint64_t seed, time;
	unsigned int options, depth;
	uint32_t pc, stack[STACK_DEPTH], stack_size; /* addresses are indexes into the code */
	size_t next_sync;
};

void random_code(uint64_t seed, uint32_t *code)
{
	static const uint32_t choices[] = { NOP, NOP, NOP, NOP, B_NE, B_NE, B, BL, BLR, RET };

	for (uint32_t i = 0; i < RANDOM_CODE_WORDS; i++) {
		uint32_t opcode = choices[random_below(&seed, COUNT_OF(choices))];
		uint32_t offset = random_below(&seed, RANDOM_CODE_WORDS) - i;

		/* One stretch is too long for a single block. */
		if (i < 300)
			opcode = NOP;
		else if (opcode == B_NE)
			opcode |= BITS(offset, 18, 0) << 5;
		else if (opcode == B || opcode == BL)
			opcode |= BITS(offset, 25, 0);
		code[i] = i + 1 < RANDOM_CODE_WORDS ? opcode : RET;
	}
}

#define put(core, ...)                                                                             \
	put_bytes(core, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void put_bytes(struct core *core, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		assert_true(array_append(&core->run->trace, bytes[i]));
}

static bool one_in(struct core *core, unsigned int odds)
{
	return random_below(&core->seed, odds) == 0;
}

static void put_address(struct core *core, uint8_t header, uint32_t word)
{
	put(core, header, BITS(word, 6, 0), BITS(word, 13, 7), RANDOM_CODE_START >> 16, 0);
}

static void put_time(struct core *core)
{
	core->time += 1 + random_below(&core->seed, 50);
	if (core->options & RUN_TIME)
		put(core, 0x02, 0x80 | core->time, 0x80 | core->time >> 7, 0x80 | core->time >> 14,
		    BITS(core->time, 27, 21));
}

static void commit(struct core *core, unsigned int count)
{
	if (core->options & RUN_SPECULATION)
		put(core, 0x2d, count);
	core->depth -= count;
}

static void put_sync(struct core *core)
{
	core->next_sync = core->run->trace.count + SYNC_PERIOD;
	put(core, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x04,
	    core->options & RUN_SPECULATION ? core->depth : 0);
	put_address(core, 0x82, core->pc);
	put(core, 0x30);
	put_time(core);
	core->stack_size = 0;
}

static void put_atom(struct core *core, bool is_taken)
{
	bool guesses_wrong = core->options & RUN_SPECULATION && one_in(core, 8);

	if (core->depth > MAX_DEPTH - 4 || one_in(core, 4))
		commit(core, core->depth - random_below(&core->seed, core->depth / 2 + 1));
	put(core, 0xf6 | (is_taken != guesses_wrong));
	core->depth++;
	if (guesses_wrong) {
		put_address(core, 0x9a, 0);
		put(core, 0xdb, 0x2f, 2);
	}
	if (core->options & RUN_TIME && one_in(core, 3))
		put(core, 0x11);
}

/* Where the trace unit's return stack foresaw the target, no address is sent. */
static uint32_t jump(struct core *core)
{
	uint32_t target = random_below(&core->seed, RANDOM_CODE_WORDS);
	uint32_t top = core->stack_size ? core->stack[core->stack_size - 1] : UINT32_MAX;

	if (core->stack_size && !one_in(core, 4))
		target = top;
	core->stack_size -= target == top;
	if (target != top || !(core->options & RUN_RETURN_STACK))
		put_address(core, 0x9a, target);
	return target;
}

static void branch(struct core *core, uint32_t opcode)
{
	bool is_conditional = opcode >> 24 == B_NE >> 24;
	bool is_taken = !is_conditional || one_in(core, 2);
	uint32_t next = core->pc + 1;

	put_atom(core, is_taken);
	if (opcode == RET || opcode == BLR) {
		core->pc = jump(core);
	} else {
		core->pc += !is_taken ? 1 : is_conditional ? opcode >> 5 : opcode;
		core->pc %= RANDOM_CODE_WORDS;
		if (is_taken && core->options & RUN_BROADCAST)
			put_address(core, 0x9a, core->pc);
	}
	if (opcode == BLR || opcode >> 26 == BL >> 26) {
		if (core->stack_size == STACK_DEPTH)
			memmove(core->stack, core->stack + 1, --core->stack_size * sizeof(next));
		core->stack[core->stack_size++] = next;
	}
}

static void interrupt(struct core *core)
{
	commit(core, core->depth);
	put(core, 0x06, 0x1d);
	put_address(core, 0x9a, core->pc);
	core->depth++;
	core->pc = random_below(&core->seed, RANDOM_CODE_WORDS);
	if (one_in(core, 2))
		put(core, 0x04);
	put_address(core, 0x9a, core->pc);
	put_time(core);
}

struct random_run random_run(uint64_t seed, const uint32_t *code, unsigned int options,
			     size_t trace_size)
{
	struct random_run run = { 0 };
	struct core core = { .run = &run, .seed = seed, .options = options };

	cst_unit_init(&run.unit, CST_PROTOCOL_ETE);
	run.unit.registers[CST_TRCCONFIGR] |=
		(options & RUN_RETURN_STACK ? 1 << 12 : 0) | (options & RUN_TIME ? 1 << 11 : 0);
	run.unit.registers[CST_TRCIDR8] = options & RUN_SPECULATION ? MAX_DEPTH : 0;
	for (put_sync(&core); run.trace.count < trace_size;) {
		uint32_t opcode = code[core.pc];

		assert_true(array_append(&run.executed, RANDOM_CODE_START + 4 * core.pc));
		if (opcode == NOP)
			core.pc++;
		else
			branch(&core, opcode);
		if (opcode != NOP && run.trace.count >= core.next_sync)
			put_sync(&core);
		if (one_in(&core, 100))
			interrupt(&core);
	}
	interrupt(&core);
	commit(&core, core.depth);
	return run;
}

void random_run_free(struct random_run *run)
{
	array_free(&run->trace);
	array_free(&run->executed);
}

uint64_t digest_record(uint64_t digest, const struct cst_record *record,
		       const struct cst_block *block)
{
	uint64_t value = record->value;

	if (record->kind == CST_RECORD_RANGE)
		value += (uint64_t)block->size << 48;
	else if (record->kind == CST_RECORD_GAP)
		value = record->event->gap.address + record->event->gap.reason;
	else if (record->kind == CST_RECORD_CONTEXT)
		value = record->event->context.tid + record->event->context.core.level;
	else if (record->kind == CST_RECORD_EXCEPTION)
		value = record->event->exception.return_address;
	else if (record->kind == CST_RECORD_INSTRUMENTATION)
		value = record->event->instrumentation.value;
	return digest * 0x100000001b3ULL +
	       hash_pair(value, record->kind | record->flags << 8 | record->source << 16);
}
