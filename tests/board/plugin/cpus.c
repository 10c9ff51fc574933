/* SPDX-License-Identifier: Apache-2.0 */
#include "cpus.h"

#include "clock.h"
#include "devices.h"
#include "etm-registers.h"
#include "etm.h"
#include "execution.h"
#include "system-registers.h"

#define PSCI_CPU_SUSPEND 0xc4000001u
#define PSCI_CPU_OFF 0x84000002u

static struct qemu_cpu_methods original, hooked;

static void begin_turn(struct qemu_cpu *cpu)
{
	clock_begin_turn(cpu);
	execution_choose_watching(cpu, NULL);
}

static void block_not_entered(struct qemu_cpu *cpu, const void *tb)
{
	original.block_not_entered(cpu, tb);
	clock_block_not_entered(cpu);
}

/* QEMU plays the firmware. It treats any suspension as a WFI, and keeps the CPU's own state. */
static void call_firmware(struct qemu_cpu *qemu)
{
	const struct cpu *cpu = &machine.cpus[qemu->index];
	uint32_t function = qemu->arm->x[0];

	if (cpu->loses_state && (function == PSCI_CPU_SUSPEND || function == PSCI_CPU_OFF))
		device_reset(cpu->unit);
}

static void take_exception(struct qemu_cpu *cpu)
{
	if (arm_is_psci_call(cpu, cpu->exception))
		call_firmware(cpu);
	else
		execution_exception(cpu);
	original.take_exception(cpu);
}

static uint64_t read_identity(unsigned cpu, unsigned tag UNUSED)
{
	return machine.cpus[cpu].midr;
}

static uint64_t read_context_id(unsigned cpu, unsigned tag UNUSED)
{
	return REGISTER(machine.cpus[cpu].unit, CONTEXTIDR);
}

static void write_context_id(unsigned cpu, unsigned tag UNUSED, uint64_t value)
{
	REGISTER(machine.cpus[cpu].unit, CONTEXTIDR) = value;
	etm_context_id_written(cpu);
}

/* A kernel at EL2 uses the EL2 physical timer, whose deadline QEMU 7.2 does not save. */
static void restart_timers(void *data UNUSED, bool running, int state UNUSED)
{
	for (unsigned cpu = 0; running && cpu < machine.cpu_count; cpu++)
		arm_gt_htimer_cb(machine.cpus[cpu].qemu);
}

static void hook_methods(struct qemu_cpu_class *class)
{
	hooked = original = *class->methods;
	if (original.take_exception != arm_cpu_do_interrupt)
		machine_fail("this QEMU's CPUs are not laid out as in qemu-layout.h");
	hooked.begin_turn = begin_turn;
	hooked.end_turn = clock_end_turn;
	hooked.block_not_entered = block_not_entered;
	hooked.take_exception = take_exception;
	class->methods = &hooked;
}

void cpus_install(void)
{
	hook_methods(machine.cpus[0].qemu->class);
	for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
		arm_register_el_change_hook(machine.cpus[cpu].qemu, execution_choose_watching,
					    NULL);
	system_register_define((struct system_register){ 3, 0, 0, 0, 0, 0, read_identity, NULL });
	/* A kernel at EL2 reaches CONTEXTIDR_EL2 by this same name. */
	system_register_define(
		(struct system_register){ 3, 0, 13, 0, 1, 0, read_context_id, write_context_id });
	if (machine.has_ete)
		qemu_add_vm_change_state_handler(restart_timers, NULL);
}
