/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The functions of QEMU 7.2 that the plugin calls. Debian packages no header for them. The plugin
 * interface shows only translated code, so the rest are those that QEMU exports for its modules.
 */
#pragma once

#include <stddef.h>

#include "qemu-layout.h"

#define UNUSED __attribute__((unused))

/* Version 1 of the plugin interface. */
enum { QEMU_NO_REGISTERS = 0 };

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*callback)(unsigned cpu, void *data),
					  int flags, void *data);
size_t qemu_plugin_tb_n_insns(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
const void *qemu_plugin_insn_data(const void *insn);

/* The machine and its objects. */
extern void *error_fatal;
extern struct qemu_timers timers_state;

void qemu_add_machine_init_done_notifier(struct qemu_notifier *notifier);
void *qemu_add_vm_change_state_handler(void (*callback)(void *, bool, int), void *data);
void *object_class_by_name(const char *name);
void *object_resolve_path(const char *path, bool *ambiguous);
void *object_resolve_path_type(const char *path, const char *type, bool *ambiguous);
void *qdev_get_gpio_in(void *device, int index);
void qemu_set_irq(void *line, int level);
int64_t icount_get(void);

/* CPUs. */
extern __thread struct qemu_cpu *current_cpu;

struct qemu_cpu *qemu_get_cpu(int index);
void cpu_exit(struct qemu_cpu *cpu);
void tb_flush(struct qemu_cpu *cpu);
void async_run_on_cpu(struct qemu_cpu *cpu, void (*callback)(struct qemu_cpu *, uintptr_t),
		      uintptr_t data);
void arm_cpu_do_interrupt(struct qemu_cpu *cpu);
bool arm_is_psci_call(struct qemu_cpu *cpu, int exception);
void arm_register_el_change_hook(struct qemu_cpu *cpu, void (*hook)(struct qemu_cpu *, void *),
				 void *data);
void arm_gt_htimer_cb(struct qemu_cpu *cpu);
void define_one_arm_cp_reg_with_opaque(struct qemu_cpu *cpu, const struct qemu_register *info,
				       void *opaque);

/* Memory. */
void *get_system_memory(void);
void memory_region_init_io(struct qemu_region *region, void *owner,
			   const struct qemu_region_methods *methods, void *data, const char *name,
			   uint64_t size);
void memory_region_init_ram(struct qemu_region *region, void *owner, const char *name,
			    uint64_t size, void **error);
void memory_region_add_subregion_overlap(void *parent, uint64_t address, struct qemu_region *region,
					 int priority);
void *memory_region_get_ram_ptr(void *region);
uint64_t memory_region_size(void *region);
int cpu_memory_rw_debug(struct qemu_cpu *cpu, uint64_t address, void *bytes, size_t size,
			bool write);

/* Virtio. */
void virtio_queue_notify(void *device, int queue);
unsigned virtio_queue_get_last_avail_idx(void *device, int queue);
uint64_t virtio_queue_get_used_addr(void *device, int queue);
void *qemu_get_aio_context(void);
bool aio_poll(void *context, bool blocking);
