/* SPDX-License-Identifier: Apache-2.0 */
/* Does to an arm64 kernel module what the kernel's loader did, as far as flow depends on it. */
#pragma once

#include "decoder/image/elf-file.h"

struct placed_kernel {
	const struct elf_file *vmlinux; /* or NULL */
	uint64_t slide;
};

/*
 * Replaces the bytes of @module with its code as it lay in memory from @address on. A branch whose
 * target cannot be known is among its patch sites.
 */
int module_load(struct elf_file *module, uint64_t address, const struct placed_kernel *kernel,
		struct cst_error **error);
