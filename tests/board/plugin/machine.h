/* SPDX-License-Identifier: Apache-2.0 */
/* The guest's memory, and the registers that live in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_COUNT 2
#define RAM_BASE 0x40000000ull
#define REGISTERS_BASE 0x7f000000ull /* above the kernel's mem= limit */
#define DEVICE_STRIDE 0x10000ull
#define DEVICE_BYTES 0x1000

/* In address order; coresight.dtsi must agree. */
enum device { FUNNEL, ETF, REPLICATOR, ETR, TPIU, ETM0, DEVICE_COUNT = ETM0 + CPU_COUNT };

/* Stops QEMU with a message. A board that went on would give wrong trace. */
_Noreturn void machine_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Maps the file that backs the guest's RAM, and takes up the register values that it holds. */
void machine_open(const char *path);

/* The guest's memory at a physical address, or NULL if that is not RAM. */
void *machine_memory(uint64_t address, uint64_t size);

/* A register's true value. The guest's page shows a copy, for its next load. */
uint32_t register_get(enum device device, unsigned offset);
void register_set(enum device device, unsigned offset, uint32_t value);

/* Undoes a store that the guest has just made, and returns what it stored. */
uint32_t register_take_store(enum device device, unsigned offset);
