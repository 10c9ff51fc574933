/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/gdb/symbol-file.h"

#include <gelf.h>

#include "common/util/array.h"

DEFINE_CLEANUP(Elf *, elf_end)

enum { TEXT_SECTION = 1, NAMES_SECTION };

/* One table holds the names of the sections too. */
#define SECTION_NAMES "\0.text\0.strtab\0.symtab"
enum { TEXT_NAME = 1, NAMES_NAME = 7, SYMBOLS_NAME = 15 };

struct symbol_tables {
	ARRAY(GElf_Sym) symbols;
	ARRAY(char) names;
};

static bool add_name(struct symbol_tables *tables, const char *name, size_t size)
{
	if (!array_reserve(&tables->names, size))
		return false;
	memcpy(tables->names.items + tables->names.count, name, size);
	tables->names.count += size;
	return true;
}

static bool collect(struct symbol_tables *tables, const struct cst_mapping *mapping)
{
	bool has_memory = array_push(&tables->symbols) &&
			  add_name(tables, SECTION_NAMES, sizeof(SECTION_NAMES));
	struct cst_symbol symbol;

	for (size_t i = 0; has_memory && cst_image_list_symbol(mapping->image, i, &symbol); i++) {
		GElf_Sym entry = { .st_name = tables->names.count,
				   .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
				   .st_shndx = TEXT_SECTION,
				   .st_value = mapping->start + (symbol.offset - mapping->offset),
				   .st_size = symbol.size };

		if (symbol.offset - mapping->offset < mapping->end - mapping->start)
			has_memory = array_append(&tables->symbols, entry) &&
				     add_name(tables, symbol.name, strlen(symbol.name) + 1);
	}
	return has_memory;
}

static Elf_Data *add_section(Elf *elf, GElf_Shdr header, Elf_Type type, void *bytes, size_t size)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	*data = (Elf_Data){ bytes, type, EV_CURRENT, size, .d_align = type == ELF_T_SYM ? 8 : 1 };
	return data;
}

static bool add_headers(Elf *elf, const struct cst_mapping *mapping, bool is_64bit)
{
	GElf_Phdr segment = { PT_LOAD, PF_R | PF_X, .p_vaddr = mapping->start,
			      .p_paddr = mapping->start, .p_memsz = mapping->end - mapping->start };
	GElf_Ehdr header;

	if (!gelf_newehdr(elf, is_64bit ? ELFCLASS64 : ELFCLASS32) || !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = is_64bit ? EM_AARCH64 : EM_ARM;
	header.e_version = EV_CURRENT;
	header.e_shstrndx = NAMES_SECTION;
	return gelf_update_ehdr(elf, &header) && gelf_newphdr(elf, 1) &&
	       gelf_update_phdr(elf, 0, &segment);
}

/* @room takes the symbols in the file's own class. */
static bool add_sections(Elf *elf, const struct cst_mapping *mapping, struct symbol_tables *tables,
			 void *room)
{
	GElf_Shdr text = { TEXT_NAME, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR,
			   .sh_addr = mapping->start };
	GElf_Shdr names = { NAMES_NAME, .sh_type = SHT_STRTAB };
	GElf_Shdr symbols = { SYMBOLS_NAME, SHT_SYMTAB, .sh_link = NAMES_SECTION, .sh_info = 1 };
	Elf_Data *data;

	if (!add_section(elf, text, ELF_T_BYTE, NULL, mapping->end - mapping->start) ||
	    !add_section(elf, names, ELF_T_BYTE, tables->names.items, tables->names.count))
		return false;
	data = add_section(elf, symbols, ELF_T_SYM, room,
			   gelf_fsize(elf, ELF_T_SYM, tables->symbols.count, EV_CURRENT));
	for (size_t i = 0; data && i < tables->symbols.count; i++)
		if (!gelf_update_sym(data, (int)i, &tables->symbols.items[i]))
			return false;
	return data;
}

int symbol_file_write(int fd, const struct cst_mapping *mapping, bool is_64bit,
		      struct cst_error **error)
{
	CLEANUP(elf_end) Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	struct symbol_tables tables = { 0 };
	cleanup_free void *room = NULL;
	int result = 0;

	if (!collect(&tables, mapping) || !(room = calloc(tables.symbols.count, sizeof(GElf_Sym))))
		result = error_no_memory(error);
	else if (!elf || !add_headers(elf, mapping, is_64bit) ||
		 !add_sections(elf, mapping, &tables, room) || elf_update(elf, ELF_C_WRITE) < 0)
		result = error_set(error, CST_ERROR_UNSUPPORTED, "cannot write the names of %s: %s",
				   cst_image_name(mapping->image), elf_errmsg(-1));
	array_free(&tables.symbols);
	array_free(&tables.names);
	return result;
}
