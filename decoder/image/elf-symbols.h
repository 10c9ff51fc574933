/* SPDX-License-Identifier: Apache-2.0 */
/* Reads function names from ELF files. */
#pragma once

#include "decoder/image/symbol-table.h"

/* One symbol table of a file, read an entry at a time. */
struct elf_symbols {
	const struct elf_file *file;
	Elf_Data *data; /* NULL if the file has no such table */
	size_t names;
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols elf_symbols_open(const struct elf_file *file, uint32_t type);
/* Gives the name, or NULL past the end. */
const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol);
/* The value of the first symbol of that name in .symtab. */
bool elf_symbols_find(const struct elf_file *file, const char *wanted, uint64_t *value);

/* Adds the functions that @from names, at their offsets in @code, which is the same build. */
void elf_symbols_add(struct symbol_table *table, const struct elf_file *from,
		     const struct elf_file *code);
