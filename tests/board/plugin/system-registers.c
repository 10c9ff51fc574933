/* SPDX-License-Identifier: Apache-2.0 */
#include "system-registers.h"

#include "machine.h"

/* The CPUs share translated code, so @info may be that of any of them. */
static uint64_t on_read(void *arm UNUSED, const struct qemu_register *info)
{
	const struct system_register *definition = info->opaque;

	return definition->read(current_cpu->index, definition->tag);
}

static void on_write(void *arm UNUSED, const struct qemu_register *info, uint64_t value)
{
	const struct system_register *definition = info->opaque;

	definition->write(current_cpu->index, definition->tag, value);
}

void system_register_define(struct system_register definition)
{
	struct system_register *kept = machine_allocate(sizeof(*kept));
	const struct qemu_register info = {
		.name = "BOARD",
		.opc0 = definition.op0,
		.opc1 = definition.op1,
		.crn = definition.crn,
		.crm = definition.crm,
		.opc2 = definition.op2,
		.state = QEMU_AARCH64_ONLY,
		.type = QEMU_OVERRIDE | QEMU_NOT_SAVED,
		.access = !definition.write	? QEMU_EL1_READ
			  : definition.op1 >= 4 ? QEMU_EL2_ANY
						: QEMU_EL1_ANY,
		.read = on_read,
		.write = on_write,
	};

	*kept = definition;
	for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++)
		define_one_arm_cp_reg_with_opaque(machine.cpus[cpu].qemu, &info, kept);
}
