/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Instructions in the files of an arm64 kernel that the running kernel may have turned into other
 * branches, or into none. Flow cannot be followed through one without a copy of memory.
 */
#pragma once

#include "decoder/image/elf-file.h"

/* The entries of the kernel's tables. Each starts with the distance to the code that it patches. */
enum { STATIC_KEY_SIZE = 16, ALTERNATIVE_SIZE = 12 };

/* Each of these takes offsets within @file's bytes, and is false when memory runs out. */
bool patch_sites_add(struct elf_file *file, uint64_t site);
bool patch_sites_add_static_key(struct elf_file *file, uint64_t site);
bool patch_sites_add_alternative(struct elf_file *file, uint64_t site, uint64_t replacement,
				 const uint8_t *entry);
/* Does nothing for any other file. */
bool patch_sites_add_vmlinux(struct elf_file *file);
/* Call it once all are in. */
void patch_sites_sort(struct elf_file *file);

/* Narrows [*@start, *@end) around @offset to one site, giving true, or to no site at all. */
bool patch_sites_narrow(const struct elf_file *file, uint64_t offset, uint64_t *start,
			uint64_t *end);
