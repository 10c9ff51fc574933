/* SPDX-License-Identifier: Apache-2.0 */
/* What the machine is made of, as machines/hardware.py lists it, and the guest's memory. */
#pragma once

#include "formatter.h"
#include "qemu.h"

enum { MAX_CPUS = 128, MAX_DEVICES = 256, DEVICE_BYTES = 0x1000 };

enum device_kind {
	ETM_A53,
	ETM_A57,
	ETE,
	FUNNEL,
	REPLICATOR,
	STATIC_REPLICATOR,
	ETF,
	ETR,
	ETB,
	TPIU,
	STM,
	CTI,
	DEVICE_KINDS
};

struct device {
	enum device_kind kind;
	uint64_t address; /* 0 if it has no page of registers */
	unsigned cpu; /* of a trace unit */
	struct link {
		struct device *device;
		unsigned port;
	} outputs[2];
	uint32_t *registers;
	/* The rest is a sink's. */
	struct formatter formatter;
	uint8_t *ram;
	uint64_t next_table_entry; /* in scatter-gather mode */
	uint32_t unread; /* bytes that the read data register has still to give */
};

struct cpu {
	struct qemu_cpu *qemu;
	struct device *unit;
	uint32_t midr;
	bool loses_state; /* in deep idle */
};

enum timestamps { TIMESTAMPS_SPARSE, TIMESTAMPS_REQUESTED, TIMESTAMPS_FROZEN };

struct machine {
	unsigned cpu_count, device_count;
	bool has_ete; /* with a TRBE for each, and the kernel at EL2 */
	bool overflows;
	enum timestamps timestamps;
	struct cpu cpus[MAX_CPUS];
	struct device devices[MAX_DEVICES];
};

extern struct machine machine;

#define REGISTER(device, offset) ((device)->registers[(offset) / 4])

static inline uint64_t register_get_pair(const struct device *device, unsigned low, unsigned high)
{
	return REGISTER(device, low) | (uint64_t)REGISTER(device, high) << 32;
}

static inline void register_set_pair(struct device *device, unsigned low, unsigned high,
				     uint64_t value)
{
	REGISTER(device, low) = value;
	REGISTER(device, high) = value >> 32;
}

static inline unsigned kernel_level(void)
{
	return machine.has_ete ? 2 : 1;
}

/* Stops QEMU with a message. A board that went on would give wrong trace. */
_Noreturn void machine_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory that is never freed. */
void *machine_allocate(size_t size);

/* The same, but QEMU saves it with the machine and restores it on resuming. */
void *machine_allocate_saved(const char *name, size_t size);

/* Reads the description, and finds QEMU's CPUs and RAM. */
void machine_open(const char *path);

/* Keeps the memory that machines/layouts.py reserves in a file, so that it outlives a reset. */
void machine_keep_memory(const char *path);

/* The guest's memory at a physical address, which must be RAM. */
void *machine_memory(uint64_t address, uint64_t size);

/* Puts registers at a physical address, over whatever QEMU has there. */
void machine_map(uint64_t address, uint64_t size, const struct qemu_region_methods *methods,
		 void *data);
