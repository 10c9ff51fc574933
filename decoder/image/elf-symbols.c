/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/elf-symbols.h"

#include <limits.h>

struct elf_symbols elf_symbols_open(const struct elf_file *file, uint32_t type)
{
	GElf_Shdr header = { 0 };
	Elf_Scn *section = elf_file_section_of_type(file, type, &header);

	return (struct elf_symbols){ file, elf_getdata(section, NULL), header.sh_link };
}

const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol)
{
	if (index > INT_MAX || !gelf_getsym(symbols->data, (int)index, symbol))
		return NULL;
	return elf_strptr(symbols->file->elf, symbols->names, symbol->st_name) ?: "";
}

bool elf_symbols_find(const struct elf_file *file, const char *wanted, uint64_t *value)
{
	struct elf_symbols symbols = elf_symbols_open(file, SHT_SYMTAB);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = elf_symbols_get(&symbols, i, &symbol)); i++) {
		if (strcmp(name, wanted) == 0) {
			*value = symbol.st_value;
			return true;
		}
	}
	return false;
}

/* Mapping symbols such as $x and $d, and an assembler's .L labels, name nothing. */
static bool names_code(const char *name, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (!name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && name[0] != '$' && strncmp(name, ".L", 2) != 0);
}

static uint8_t rank_of(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	int rank = binding == STB_LOCAL	 ? RANK_LOCAL
		   : binding == STB_WEAK ? RANK_WEAK
					 : RANK_GLOBAL;

	return rank + (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE ? 0 : RANK_FUNCTION);
}

static void add_symbol(struct symbol_table *table, const struct elf_file *from,
		       const struct elf_file *code, const char *name, const GElf_Sym *symbol)
{
	uint64_t thumb_bit = from->header.e_machine == EM_ARM;
	const struct cst_segment *placed = elf_file_placed_section(code, symbol->st_shndx);
	uint64_t base = placed ? placed->address : 0;
	uint64_t address = base + (symbol->st_value & ~thumb_bit), offset, room;
	const struct cst_segment *segment = elf_file_segment_at(code, address);
	const char *version = strchr(name, '@');
	GElf_Shdr section;

	if (!segment || (code->sections.count && !placed) ||
	    !gelf_getshdr(elf_getscn(from->elf, symbol->st_shndx), &section))
		return;
	section.sh_addr += base;
	if (!(section.sh_flags & SHF_EXECINSTR) || address - section.sh_addr >= section.sh_size)
		return;
	/* memcpy@@GLIBC_2.17 is the current memcpy; a single @ marks an older one. */
	if (version && version[1] == '@')
		name = symbol_table_keep(table, strndup(name, version - name)) ?: name;
	offset = segment->offset + (address - segment->address);
	room = MIN(section.sh_size - (address - section.sh_addr),
		   segment->size - (address - segment->address));
	symbol_table_add(table, (struct symbol_entry){ { name, offset, symbol->st_size },
						       offset + room,
						       rank_of(symbol) });
}

void elf_symbols_add(struct symbol_table *table, const struct elf_file *from,
		     const struct elf_file *code)
{
	struct elf_symbols symbols = elf_symbols_open(from, SHT_SYMTAB);
	const char *name;
	GElf_Sym symbol;

	if (!symbols.data)
		symbols = elf_symbols_open(from, SHT_DYNSYM);
	for (size_t i = 0; (name = elf_symbols_get(&symbols, i, &symbol)); i++)
		if (names_code(name, &symbol))
			add_symbol(table, from, code, name, &symbol);
}
