/* SPDX-License-Identifier: Apache-2.0 */
/* The registers and memory in a Linux core file of an Arm process. */
#pragma once

#include <gelf.h>

#include "common/util/array.h"
#include "common/util/error.h"

/* The pointers lead into the file, and hold the registers as the kernel lays them out. */
struct core_thread {
	uint32_t tid;
	uint64_t pc;
	const uint8_t *general;
	const uint8_t *floating; /* or NULL */
};

struct core_segment {
	uint64_t address, size;
	const uint8_t *bytes;
};

/* A zeroed one has nothing. */
struct core_file {
	Elf *elf;
	bool is_64bit;
	ARRAY(struct core_thread) threads; /* the first is the one that crashed */
	ARRAY(struct core_segment) segments;
};

/* Release @core even on failure. */
int core_file_open(struct core_file *core, const char *path, struct cst_error **error);
void core_file_release(struct core_file *core);
/* Lends the bytes at @address and sets their count, or gives NULL. */
const uint8_t *core_file_bytes(const struct core_file *core, uint64_t address, uint64_t *size);
