/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The QEMU plugin that acts as the board's CoreSight hardware. A plugin cannot read registers, so
 * it hooks the kernel's loads and stores that carry what it needs, and reads that from RAM.
 *
 * Arguments: ram=FILE (the memory backend), and optionally log=FILE and probe=FILE.
 */
#include <stdlib.h>
#include <string.h>

#include "devices.h"
#include "etm.h"
#include "execution.h"
#include "machine.h"
#include "qemu.h"
#include "sinks.h"

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))

#define VMALLOC_START 0xffff800080000000ull
#define IMAGE_ALIGNMENT (2ull << 20) /* the vectors lie in the image's first such stretch */
#define IMAGE_MINIMUM (32ull << 20)
#define OPCODE_VECTOR_SECOND 0x8b2063ffu /* add sp, sp, x0 */
#define OPCODE_SAVE_ELR_AND_SPSR 0xa9105ff6u /* stp x22, x23, [sp, #256] */
#define OPCODE_SET_CONTEXT_ID 0xd518d020u /* msr contextidr_el1, x0 */

enum { SPSR_AARCH32 = 1 << 4, SPSR_THUMB = 1 << 5 };
enum hook { HOOK_VECTORS, HOOK_ELR, HOOK_CONTEXT_ID, HOOK_REGISTERS, HOOK_COUNT };

EXPORT int qemu_plugin_version = 1;
static bool hook_fired[HOOK_COUNT];

static uint64_t physical_address(uint32_t access, uint64_t address)
{
	void *hwaddr = qemu_plugin_get_hwaddr(access, address);

	return hwaddr && !qemu_plugin_hwaddr_is_io(hwaddr) ? qemu_plugin_hwaddr_phys_addr(hwaddr)
							   : 0;
}

static const void *accessed_memory(uint32_t access, uint64_t address)
{
	const void *memory = machine_memory(physical_address(access, address), sizeof(uint64_t));

	if (!memory)
		machine_fail("a hooked access missed RAM");
	return memory;
}

/* The pair is stored in two halves; the second finds both in place. */
static void on_elr_saved(unsigned cpu, uint32_t access, uint64_t address, void *data UNUSED)
{
	if (address % 16 == 0)
		return;
	const uint64_t *spsr = accessed_memory(access, address);
	enum isa isa = !(*spsr & SPSR_AARCH32) ? ISA_A64 : *spsr & SPSR_THUMB ? ISA_T32 : ISA_A32;

	hook_fired[HOOK_ELR] = true;
	execution_resumes_at(cpu, (struct location){ spsr[-1], isa });
}

static void on_context_id_loaded(unsigned cpu, uint32_t access, uint64_t address, void *data UNUSED)
{
	hook_fired[HOOK_CONTEXT_ID] = true;
	etm_set_context_id(cpu, *(const uint32_t *)accessed_memory(access, address));
}

static void on_module_access(unsigned cpu UNUSED, uint32_t access, uint64_t address,
			     void *data UNUSED)
{
	if (address >= VMALLOC_START && devices_access(physical_address(access, address),
						       1u << qemu_plugin_mem_size_shift(access),
						       qemu_plugin_mem_is_store(access)))
		hook_fired[HOOK_REGISTERS] = true;
}

/* A 32- or 64-bit load or store of one general register, not based on the stack pointer. */
static bool moves_one_word(uint32_t opcode)
{
	return (opcode & 0xbe000000) == 0xb8000000 && (opcode >> 5 & 31) != 31;
}

/* The drivers are modules, and hooks are slow, so the kernel image is spared once it is found. */
static bool may_be_module(uint64_t address)
{
	return address - (vector_table & -IMAGE_ALIGNMENT) >= IMAGE_MINIMUM;
}

static qemu_memory_callback *hook_for(const struct instruction *instruction, uint32_t next_opcode)
{
	uint32_t opcode = instruction->opcode;

	if (opcode == OPCODE_SAVE_ELR_AND_SPSR)
		return on_elr_saved;
	if (!moves_one_word(opcode))
		return NULL;
	if (next_opcode == (OPCODE_SET_CONTEXT_ID | (opcode & 31)))
		return on_context_id_loaded;
	return may_be_module(instruction->address) ? on_module_access : NULL;
}

static void hook_kernel_block(void *tb, const struct block *block)
{
	const struct instruction *instructions = block->instructions;
	unsigned count = block->count;

	if (!vector_table && instructions->address % VECTOR_BYTES == 0 && count > 1 &&
	    instructions[1].opcode == OPCODE_VECTOR_SECOND) {
		vector_table = instructions->address & -VECTOR_TABLE_BYTES;
		hook_fired[HOOK_VECTORS] = true;
	}
	for (unsigned i = 0; i < count; i++) {
		qemu_memory_callback *hook =
			hook_for(&instructions[i], i + 1 < count ? instructions[i + 1].opcode : 0);

		if (hook)
			qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(tb, i), hook,
							 QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES,
							 NULL);
	}
}

/* In AArch32, QEMU's dump has a line such as "PSR=60000030 -ZC- T usr32". */
static enum isa isa_being_translated(uint64_t address)
{
	char dump[2048] = "";

	if (address >> 32)
		return ISA_A64;
	FILE *stream = fmemopen(dump, sizeof(dump) - 1, "w");

	if (!stream)
		machine_fail("out of memory");
	cpu_dump_state(current_cpu, stream, 0);
	fclose(stream);
	if (strstr(dump, "PSTATE="))
		return ISA_A64;
	const char *status = strstr(dump, "PSR=");

	if (!status)
		machine_fail("cannot tell the instruction set from QEMU's register dump");
	return strtoul(status + strlen("PSR="), NULL, 16) & SPSR_THUMB ? ISA_T32 : ISA_A32;
}

static void on_translate(uint64_t id UNUSED, void *tb)
{
	unsigned count = qemu_plugin_tb_n_insns(tb);
	uint64_t start = qemu_plugin_tb_vaddr(tb);
	enum isa isa = isa_being_translated(start);
	/* Never freed: QEMU does not say when it drops a single block. */
	struct block *block = calloc(1, sizeof(*block) + count * sizeof(*block->instructions));

	if (!block)
		machine_fail("out of memory");
	block->count = count;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, execution_enter_block, QEMU_NO_REGISTERS, block);
	for (unsigned i = 0; i < count; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		struct location at = { qemu_plugin_insn_vaddr(insn), isa };

		block->instructions[i] = instruction_decode(at, qemu_plugin_insn_data(insn));
		qemu_plugin_register_vcpu_insn_exec_inline(insn, QEMU_INLINE_ADD,
							   &instructions_begun, 1);
	}
	if (exception_level(start))
		hook_kernel_block(tb, block);
}

/* The hooks match code of one kernel series. Any boot as far as the drivers fires them all. */
static void check_hooks(uint64_t id UNUSED, void *data UNUSED)
{
	static const char *const sought[HOOK_COUNT] = {
		[HOOK_VECTORS] = "the exception vectors",
		[HOOK_ELR] = "the store that saves ELR",
		[HOOK_CONTEXT_ID] = "the write to CONTEXTIDR",
		[HOOK_REGISTERS] = "a driver's access to a CoreSight register",
	};

	for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
		if (!hook_fired[hook])
			machine_fail("the plugin did not find %s in this kernel", sought[hook]);
}

static const char *argument(int argc, char **argv, const char *prefix)
{
	for (int i = 0; i < argc; i++)
		if (!strncmp(argv[i], prefix, strlen(prefix)))
			return strdup(argv[i] + strlen(prefix));
	return NULL;
}

EXPORT int qemu_plugin_install(uint64_t id, const void *info UNUSED, int argc, char **argv)
{
	const char *ram = argument(argc, argv, "ram=");

	if (!ram)
		machine_fail("the plugin needs ram=FILE");
	machine_open(ram);
	etm_log_to(argument(argc, argv, "log="));
	sinks_attach_probe(argument(argc, argv, "probe="));
	if (!devices_are_on()) {
		devices_power_on();
		qemu_plugin_register_atexit_cb(id, check_hooks, NULL);
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	return 0;
}
