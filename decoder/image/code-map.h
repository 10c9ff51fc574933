/* SPDX-License-Identifier: Apache-2.0 */
/* Which parts of an ELF file are in which instruction set, and which are data among the code. */
#pragma once

#include <cstrace/record.h>

#include "common/util/array.h"
#include "decoder/image/elf-file.h"

struct code_mark {
	uint64_t address;
	enum cst_isa isa; /* CST_ISA_OTHER for data */
};

struct code_map {
	ARRAY(struct code_mark) marks; /* in order of address */
	enum cst_isa unmarked;
};

/* Reads the mapping symbols, such as $x and $d, into a zeroed map. @file may be NULL. */
void code_map_read(struct code_map *map, const struct elf_file *file);
/* What is at a link address. Lowers *@end to where that changes. */
enum cst_isa code_map_at(const struct code_map *map, uint64_t address, uint64_t *end);
