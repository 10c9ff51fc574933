/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's code: a copy of its memory with kallsyms, or vmlinux moved by the KASLR slide. */
#pragma once

#include "decoder/image/symbol-table.h"

#define KERNEL_IMAGE "[kernel.kallsyms]"

static inline bool is_kernel_path(const char *path)
{
	return strncmp(path, KERNEL_IMAGE, strlen(KERNEL_IMAGE)) == 0;
}

/* Where the kernel ran. Addresses are 0 where it hid them. */
struct kernel_place {
	uint64_t start, size;
	const char *symbol;
	uint64_t symbol_address;
};

/* Maps image @index, a vmlinux, where it ran. If there is no file, maps it just to be named. */
int image_set_map_kernel(struct image_set *set, uint32_t index, const struct kernel_place *place,
			 history_log *history, struct cst_error **error);
/* Maps --vmlinux, unless that is done or the capture has a copy of the kernel's memory. */
int image_set_map_vmlinux(struct image_set *set, history_log *history, struct cst_error **error);

/* How far the kernel that wrote the kallsyms file @symbols ran from @vmlinux's addresses. */
bool kernel_slide(const struct elf_file *vmlinux, const char *symbols, uint64_t *slide);
/* Names the functions in @memory, a kcore file or raw text, from its kallsyms file. */
void kernel_symbols_add(struct symbol_table *table, const struct image_description *description,
			const struct elf_file *memory);
