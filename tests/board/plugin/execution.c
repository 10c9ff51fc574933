/* SPDX-License-Identifier: Apache-2.0 */
#include "execution.h"

#include "clock.h"
#include "etm.h"
#include "machine.h"

/* QEMU ends a block at each waypoint. */
struct block {
	unsigned count;
	struct instruction instructions[];
};

/* The block that a CPU is in. Where a branch led is known only when the next one is entered. */
static struct visit {
	const struct block *block;
	uint64_t instructions_before;
} visits[MAX_CPUS];

static bool kernel_is_watched;

static struct location location_of_cpu(const struct qemu_arm *arm)
{
	if (arm->aarch64)
		return (struct location){ arm->pc, ISA_A64, arm->pstate >> 2 & 3 };
	return (struct location){ arm->r[15], arm->thumb ? ISA_T32 : ISA_A32, 0 };
}

/* QEMU leaves a block early at a fault or an access to a device, and corrects its count. */
static unsigned instructions_run(const struct visit *visit, uint64_t instructions_now)
{
	uint64_t count = instructions_now - visit->instructions_before;

	return count < visit->block->count ? count : visit->block->count;
}

static void retire(unsigned cpu, unsigned count, struct location next)
{
	if (count)
		etm_retire(cpu, visits[cpu].block->instructions, count, next);
}

static void enter_block(unsigned cpu, void *data)
{
	const struct block *block = data;
	struct visit *visit = &visits[cpu];

	if (!etm_is_enabled(cpu))
		return;
	uint64_t before = clock_instructions() - block->count;

	if (visit->block)
		retire(cpu, instructions_run(visit, before), location_of(block->instructions));
	*visit = (struct visit){ block, before };
}

void execution_translate(uint64_t plugin UNUSED, void *tb)
{
	unsigned count = qemu_plugin_tb_n_insns(tb);
	struct location at = location_of_cpu(current_cpu->arm);
	/* QEMU does not say when it drops a block, so this is kept for ever. */
	struct block *block =
		machine_allocate(sizeof(*block) + count * sizeof(*block->instructions));

	block->count = count;
	for (unsigned i = 0; i < count; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);

		at.address = qemu_plugin_insn_vaddr(insn);
		block->instructions[i] = instruction_decode(at, qemu_plugin_insn_data(insn));
	}
	qemu_plugin_register_vcpu_tb_exec_cb(tb, enter_block, QEMU_NO_REGISTERS, block);
}

static enum exception_number number_of(enum qemu_exception exception)
{
	switch (exception) {
	case QEMU_SYSTEM_CALL:
		return EXCEPTION_CALL;
	case QEMU_PREFETCH_ABORT:
		return EXCEPTION_INSTRUCTION_FAULT;
	case QEMU_DATA_ABORT:
		return EXCEPTION_DATA_FAULT;
	case QEMU_IRQ:
		return EXCEPTION_IRQ;
	case QEMU_FIQ:
		return EXCEPTION_FIQ;
	case QEMU_BREAKPOINT:
		return EXCEPTION_INSTRUCTION_DEBUG;
	default:
		return EXCEPTION_TRAP;
	}
}

/* An instruction that faults does not retire, though QEMU may have counted it. */
static unsigned retired_before(const struct visit *visit, enum exception_number number,
			       struct location resume)
{
	unsigned count = instructions_run(visit, clock_instructions());

	if (number == EXCEPTION_IRQ || number == EXCEPTION_FIQ)
		return count;
	for (unsigned i = 0; i < count; i++)
		if (visit->block->instructions[i].address == resume.address)
			return i;
	return count;
}

void execution_exception(struct qemu_cpu *cpu)
{
	struct visit *visit = &visits[cpu->index];
	struct location resume = location_of_cpu(cpu->arm);
	enum exception_number number = number_of(cpu->exception);

	if (!etm_is_enabled(cpu->index))
		return;
	if (visit->block)
		retire(cpu->index, retired_before(visit, number, resume), resume);
	visit->block = NULL;
	etm_exception(cpu->index, number, resume);
}

void execution_choose_watching(struct qemu_cpu *cpu, void *unused UNUSED)
{
	bool watched = kernel_is_watched || !location_of_cpu(cpu->arm).level;

	cpu->plugin_events = watched ? QEMU_PLUGIN_SEES_TRANSLATION : 0;
}

void execution_follow(unsigned cpu, bool in_kernel)
{
	visits[cpu].block = NULL;
	if (!in_kernel || kernel_is_watched)
		return;
	kernel_is_watched = true;
	execution_choose_watching(current_cpu, NULL);
	tb_flush(current_cpu);
}
