/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/code-map.h"

#include "common/util/sorted.h"
#include "decoder/image/elf-symbols.h"

/* Debug sections have mapping symbols too, with values that look like low addresses. */
static bool is_in_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) &&
	       (header.sh_flags & SHF_EXECINSTR);
}

void code_map_read(struct code_map *map, const struct elf_file *file)
{
	static const char letters[] = "atxd"; /* in the order of enum cst_isa */
	struct elf_symbols symbols;
	const char *name;
	GElf_Sym symbol;

	map->unmarked = CST_ISA_OTHER;
	if (!file || !file->elf)
		return;
	if (file->header.e_machine == EM_AARCH64)
		map->unmarked = CST_ISA_A64;
	symbols = elf_symbols_open(file, SHT_SYMTAB);
	for (size_t i = 0; (name = elf_symbols_get(&symbols, i, &symbol)); i++) {
		const char *letter = name[0] == '$' && name[1] ? strchr(letters, name[1]) : NULL;

		if (letter && (!name[2] || name[2] == '.') && is_in_code(file, &symbol) &&
		    !array_append(&map->marks,
				  (struct code_mark){ symbol.st_value, letter - letters }))
			break;
	}
	array_sort(&map->marks, compare_numbers);
}

enum cst_isa code_map_at(const struct code_map *map, uint64_t address, uint64_t *end)
{
	const struct code_mark *marks = map->marks.items;
	size_t before = PARTITION_POINT(i, map->marks.count, marks[i].address <= address);

	if (before < map->marks.count)
		*end = MIN(*end, marks[before].address);
	return before ? marks[before - 1].isa : map->unmarked;
}
