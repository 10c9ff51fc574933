/* SPDX-License-Identifier: Apache-2.0 */
/* The running kernel's memory, through /proc/kcore. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "common/util/error.h"

/* Set @root, and @fd to -1. One that is not open holds no memory. */
struct kcore {
	int root, fd;
	Elf *elf;
};

int kcore_open(struct kcore *kcore, struct cst_error **error);
void kcore_close(struct kcore *kcore);
/* Where in the file the memory from @start to @end lies. False if it is not there. */
bool kcore_find(const struct kcore *kcore, uint64_t start, uint64_t end, uint64_t *offset);
bool kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size);
