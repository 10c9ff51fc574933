/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The structures of QEMU 7.2 on a 64-bit host, as far as the plugin reaches into them. Each comment
 * gives QEMU's name. Fields named `skip` stand for those that the plugin does not use.
 */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

/* CPUARMState */
struct qemu_arm {
	uint32_t r[16];
	uint64_t x[32], pc;
	uint32_t pstate;
	bool aarch64, thumb;
};

/* IcountDecr: each block subtracts its length before it runs. */
struct qemu_countdown {
	uint16_t instructions_left, exit_requested;
};

/* CPUState */
struct qemu_cpu {
	void *skip_device[20];
	struct qemu_cpu_class *class;
	void *skip_thread[7];
	int64_t budget, budget_beyond_countdown;
	uint64_t skip_seed;
	sigjmp_buf skip_jump;
	pthread_mutex_t skip_mutex;
	void *skip_memory[7];
	struct qemu_arm *arm;
	struct qemu_countdown *countdown;
	void *skip_debug[20];
	unsigned long plugin_events;
	void *skip_plugin[3];
	int index, skip_cluster;
	uint32_t skip_flags, halted, skip_io;
	int32_t exception;
};

enum { QEMU_PLUGIN_SEES_TRANSLATION = 1 << 2 };

enum qemu_exception {
	QEMU_SYSTEM_CALL = 2,
	QEMU_PREFETCH_ABORT = 3,
	QEMU_DATA_ABORT = 4,
	QEMU_IRQ = 5,
	QEMU_FIQ = 6,
	QEMU_BREAKPOINT = 7,
};

/* TCGCPUOps */
struct qemu_cpu_methods {
	void *skip_initialize;
	void (*block_not_entered)(struct qemu_cpu *cpu, const void *tb);
	void *skip_restore;
	void (*begin_turn)(struct qemu_cpu *cpu);
	void (*end_turn)(struct qemu_cpu *cpu);
	void *skip_debug;
	void (*take_exception)(struct qemu_cpu *cpu);
	void *skip_rest[8];
};

/* CPUClass */
struct qemu_cpu_class {
	void *skip[40];
	const struct qemu_cpu_methods *methods;
};

/* AccelOpsClass */
struct qemu_accelerator {
	void *skip[23];
	int64_t (*virtual_clock)(void);
};

/* TimersState */
struct qemu_timers {
	int64_t skip[5];
	int64_t time_skipped_in_idle;
};

/* ARMCPRegInfo */
struct qemu_register {
	const char *name;
	uint8_t cp, crn, crm, opc0, opc1, opc2;
	int state, type, access, secure;
	void *opaque;
	uint64_t resetvalue;
	void *skip_before[4];
	uint64_t (*read)(void *arm, const struct qemu_register *info);
	void (*write)(void *arm, const struct qemu_register *info, uint64_t value);
	void *skip_after[5];
};

enum { QEMU_AARCH64_ONLY = 1, QEMU_EL1_READ = 0xa8, QEMU_EL1_ANY = 0xfc, QEMU_EL2_ANY = 0xf0 };
enum { QEMU_OVERRIDE = 1 << 7, QEMU_NOT_SAVED = 1 << 10 };

/* MemoryRegion, with room to spare */
struct qemu_region {
	_Alignas(16) uint8_t skip[512];
};

/* MemoryRegionOps. With the rest zero, QEMU splits an access into 32-bit halves. */
struct qemu_region_methods {
	uint64_t (*read)(void *data, uint64_t offset, unsigned size);
	void (*write)(void *data, uint64_t offset, uint64_t value, unsigned size);
	void *skip[10];
};

/* Notifier */
struct qemu_notifier {
	void (*notify)(struct qemu_notifier *notifier, void *data);
	void *skip[2];
};
