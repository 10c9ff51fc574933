/* SPDX-License-Identifier: Apache-2.0 */
/* What the plugin uses of QEMU 7.2. Debian packages no header for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { QEMU_NO_REGISTERS = 0, QEMU_INLINE_ADD = 0, QEMU_LOADS_AND_STORES = 3 };

typedef void qemu_block_callback(unsigned cpu, void *data);
typedef void qemu_memory_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

/* Version 1 of the plugin API. */
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, qemu_block_callback *callback, int flags,
					  void *data);
void qemu_plugin_register_vcpu_insn_exec_inline(void *insn, int operation, void *counter,
						uint64_t step);
void qemu_plugin_register_vcpu_mem_cb(void *insn, qemu_memory_callback *callback, int flags,
				      int accesses, void *data);
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
const void *qemu_plugin_insn_data(const void *insn);
void *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const void *hwaddr);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *hwaddr);
bool qemu_plugin_mem_is_store(uint32_t access);
unsigned qemu_plugin_mem_size_shift(uint32_t access);

/* That API shows neither the instruction set nor the time. QEMU exports these for its modules. */
enum { QEMU_CLOCK_VIRTUAL = 1, QEMU_NANOSECONDS_PER_TICK = 16 };

extern __thread void *current_cpu;
void cpu_dump_state(void *cpu, FILE *file, int flags);
int64_t qemu_clock_get_ns(int clock);
