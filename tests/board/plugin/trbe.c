/* SPDX-License-Identifier: Apache-2.0 */
#include "trbe.h"

#include <stdlib.h>

#include "etm-registers.h"
#include "etm.h"
#include "system-registers.h"

enum { LIMIT_ENABLED = 1, LIMIT_MODE = 6, MODE_FILL = 0, PAGE_BYTES = 0x1000 };
enum { STATUS_FILLED = 1, STATUS_STOPPED = 1 << 17, STATUS_WRAP = 1 << 20, STATUS_IRQ = 1 << 22 };
enum { ALIGNMENT_BITS = 6, UPDATES_FLAGS = 1 << 5, REGISTER_COUNT = 7 };
/* The GIC has 256 shared inputs, then 32 for each CPU. The device tree names this one too. */
enum { SHARED_IRQS = 256, PRIVATE_IRQS = 32, TRBE_INTERRUPT = 16 + 15 };

/*
 * QEMU walks page tables with the rights of the running code, so trace made at EL0 cannot be stored
 * at once. It waits here until the driver next touches a TRBE register, as it may in silicon.
 */
static struct trbe {
	uint8_t *held;
	size_t count, capacity;
	void *interrupt;
} trbes[MAX_CPUS];

static uint64_t get(unsigned cpu, unsigned offset)
{
	return register_get_pair(machine.cpus[cpu].unit, offset, offset + 4);
}

static void set(unsigned cpu, unsigned offset, uint64_t value)
{
	register_set_pair(machine.cpus[cpu].unit, offset, offset + 4, value);
}

static void update_interrupt(struct qemu_cpu *cpu, uintptr_t data UNUSED)
{
	qemu_set_irq(trbes[cpu->index].interrupt, !!(get(cpu->index, TRBSR) & STATUS_IRQ));
}

/* QEMU allows the line to change only between two blocks. */
static void set_status(unsigned cpu, uint64_t status)
{
	if ((get(cpu, TRBSR) ^ status) & STATUS_IRQ)
		async_run_on_cpu(machine.cpus[cpu].qemu, update_interrupt, 0);
	set(cpu, TRBSR, status);
}

static void grow(struct trbe *trbe)
{
	trbe->capacity = 2 * trbe->capacity + PAGE_BYTES;
	trbe->held = realloc(trbe->held, trbe->capacity);
	if (!trbe->held)
		machine_fail("out of memory");
}

void trbe_put(unsigned cpu, uint8_t byte)
{
	struct trbe *trbe = &trbes[cpu];
	uint64_t limit = get(cpu, TRBLIMITR), status = get(cpu, TRBSR);

	if (!(limit & LIMIT_ENABLED) || status & STATUS_STOPPED)
		return;
	if (trbe->count == trbe->capacity)
		grow(trbe);
	trbe->held[trbe->count++] = byte;
	if (get(cpu, TRBPTR) + trbe->count == (limit & -PAGE_BYTES))
		set_status(cpu, status | STATUS_FILLED | STATUS_STOPPED | STATUS_WRAP | STATUS_IRQ);
}

static void store_held(unsigned cpu)
{
	struct trbe *trbe = &trbes[cpu];
	uint64_t pointer = get(cpu, TRBPTR), limit = get(cpu, TRBLIMITR);
	size_t count = trbe->count;

	trbe->count = 0;
	/* Only a power-down disables the buffer while trace is held, and that loses it. */
	if (!count || !(limit & LIMIT_ENABLED))
		return;
	if (cpu_memory_rw_debug(machine.cpus[cpu].qemu, pointer, trbe->held, count, true))
		machine_fail("the TRBE's buffer is not mapped");
	pointer += count;
	set(cpu, TRBPTR, pointer == (limit & -PAGE_BYTES) ? get(cpu, TRBBASER) : pointer);
}

static uint64_t read_buffer(unsigned cpu, unsigned offset)
{
	store_held(cpu);
	return get(cpu, offset);
}

static void write_buffer(unsigned cpu, unsigned offset, uint64_t value)
{
	if (offset == TRBLIMITR && value & LIMIT_ENABLED && (value & LIMIT_MODE) != MODE_FILL)
		machine_fail("the TRBE is modelled in fill mode only");
	/* This stands for the TSB CSYNC that the driver has just run. */
	if (offset == TRBLIMITR)
		etm_flush(cpu);
	store_held(cpu);
	if (offset == TRBSR)
		set_status(cpu, value);
	else
		set(cpu, offset, value);
}

static uint64_t read_identity(unsigned cpu UNUSED, unsigned tag UNUSED)
{
	return UPDATES_FLAGS | ALIGNMENT_BITS;
}

void trbe_install(void)
{
	void *gic =
		object_resolve_path_type("", machine.cpu_count > 8 ? "arm-gicv3" : "arm_gic", NULL);

	if (!gic)
		machine_fail("the machine has no GIC");
	for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
		trbes[cpu].interrupt =
			qdev_get_gpio_in(gic, SHARED_IRQS + cpu * PRIVATE_IRQS + TRBE_INTERRUPT);
	system_register_define((struct system_register){ 3, 0, 9, 11, 7, 0, read_identity, NULL });
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		system_register_define((struct system_register){ 3, 0, 9, 11, i, TRBLIMITR + 8 * i,
								 read_buffer, write_buffer });
}
