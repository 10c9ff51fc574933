/* SPDX-License-Identifier: Apache-2.0 */
#include "clock.h"

#include "machine.h"

/* In instructions. The shortest turn has room for the longest block that QEMU makes. */
enum { SHORTEST_TURN = 512, USUAL_TURN = 8192, LONGEST_TURN = 4 * USUAL_TURN };
/* A YIELD or a broadcast TLB operation ends a turn. This is the least that one then costs. */
enum { LEAST_CHARGE = 128 };

static struct core {
	bool awake;
	int64_t progress; /* in nanoseconds, to compare with the others that are awake */
	uint64_t instructions; /* in its finished turns */
} cores[MAX_CPUS];

static struct {
	const struct qemu_countdown *countdown;
	unsigned granted, stalled, awake_count;
	uint64_t instructions_at_end;
} turn;

/* The time for which any CPU has been awake, up to the start of this turn. */
static int64_t *busy_time;

static unsigned executed(void)
{
	return turn.granted - turn.countdown->instructions_left;
}

/* QEMU's other threads have no current CPU, and need the time only when no turn is under way. */
int64_t clock_now(void)
{
	int64_t start = *busy_time + timers_state.time_skipped_in_idle;

	if (!current_cpu || !turn.countdown)
		return start;
	return start + (executed() + turn.stalled) / turn.awake_count;
}

uint64_t clock_instructions(void)
{
	return turn.instructions_at_end - turn.countdown->instructions_left;
}

void clock_stall(unsigned duration)
{
	turn.stalled += duration;
	if (executed() + turn.stalled >= turn.granted)
		cpu_exit(current_cpu);
}

/* Counts the CPUs that are awake. Those that have just woken join the rest at their mean. */
static int64_t mean_progress(void)
{
	int64_t sum = 0, count = 0;

	for (unsigned i = 0; i < machine.cpu_count; i++) {
		cores[i].awake &= !machine.cpus[i].qemu->halted;
		sum += cores[i].awake ? cores[i].progress : 0;
		count += cores[i].awake;
	}
	int64_t mean = count ? sum / count : 0;

	for (unsigned i = 0; i < machine.cpu_count; i++) {
		if (!cores[i].awake && !machine.cpus[i].qemu->halted) {
			cores[i].awake = true;
			cores[i].progress = mean;
			count++;
		}
	}
	turn.awake_count = count;
	return mean;
}

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

void clock_begin_turn(struct qemu_cpu *cpu)
{
	struct core *core = &cores[cpu->index];
	int64_t horizon = mean_progress() + USUAL_TURN;

	if (core->progress < horizon - LONGEST_TURN)
		core->progress = horizon - LONGEST_TURN;
	/* QEMU has set the budget to the nanoseconds until the next timer. */
	int64_t length = least(horizon - core->progress, cpu->budget * turn.awake_count);

	turn.granted = length < SHORTEST_TURN ? SHORTEST_TURN : length;
	turn.stalled = 0;
	turn.instructions_at_end = core->instructions + turn.granted;
	turn.countdown = cpu->countdown;
	cpu->budget = cpu->countdown->instructions_left = turn.granted;
	cpu->budget_beyond_countdown = 0;
}

void clock_end_turn(struct qemu_cpu *cpu)
{
	struct core *core = &cores[cpu->index];
	unsigned charge = executed() + turn.stalled;

	if (charge < LEAST_CHARGE)
		charge = LEAST_CHARGE;
	core->instructions += executed();
	core->progress += charge;
	*busy_time += charge / turn.awake_count;
	turn.countdown = NULL;
}

/* Left alone, QEMU would translate the part of the block that fits, which takes far longer. */
void clock_block_not_entered(struct qemu_cpu *cpu)
{
	if (!cpu->countdown->exit_requested)
		cpu_exit(cpu);
}

void clock_install(void)
{
	struct qemu_accelerator *accelerator = object_class_by_name("tcg-accel-ops");

	if (!accelerator || accelerator->virtual_clock != icount_get)
		machine_fail("the plugin needs -icount, and QEMU's clock as in qemu-layout.h");
	busy_time = machine_allocate_saved("board.clock", sizeof(*busy_time));
	accelerator->virtual_clock = clock_now;
}
