/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/module-dwarf.h"

#include <gelf.h>

#include "common/util/bytes.h"
#include "common/util/elf-section.h"
#include "common/util/hash-map.h"
#include "common/util/macros.h"

/* Where code that the image lacks, such as that of the module's start, is said to be. */
#define NOWHERE (1ULL << 62)
#define SHARED_NAME UINT64_MAX

struct relocator {
	Elf *elf;
	Elf_Data *symbols;
	struct hash_map places; /* by section: its link address */
};

static bool list_functions(const struct cst_image *image, struct hash_map *addresses)
{
	struct cst_symbol symbol;

	for (size_t i = 0; cst_image_list_symbol(image, i, &symbol); i++) {
		uint64_t hash = hash_bytes(symbol.name, strlen(symbol.name));
		bool is_shared = hash_map_find(addresses, hash, 0);
		struct hash_entry *entry = hash_map_put(addresses, hash, 0);

		if (!entry)
			return false;
		entry->number =
			is_shared ? SHARED_NAME : cst_image_link_address(image, symbol.offset);
	}
	return true;
}

static bool place_sections(struct relocator *relocator, size_t names, const struct cst_image *image)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map addresses = { 0 };
	GElf_Sym symbol;

	if (!list_functions(image, &addresses))
		return false;
	for (int i = 0; gelf_getsym(relocator->symbols, i, &symbol); i++) {
		const char *name = elf_strptr(relocator->elf, names, symbol.st_name) ?: "";
		const struct hash_entry *known =
			hash_map_find(&addresses, hash_bytes(name, strlen(name)), 0);
		struct hash_entry *place;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !known ||
		    known->number == SHARED_NAME)
			continue;
		if (!(place = hash_map_put(&relocator->places, symbol.st_shndx, 0)))
			return false;
		place->number = known->number - symbol.st_value;
	}
	return relocator->places.count;
}

static uint64_t value_of(const struct relocator *relocator, const GElf_Rela *relocation)
{
	const struct hash_entry *place;
	GElf_Shdr section;
	GElf_Sym symbol;

	if (!gelf_getsym(relocator->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol) ||
	    !gelf_getshdr(elf_getscn(relocator->elf, symbol.st_shndx), &section))
		return 0;
	place = hash_map_find(&relocator->places, symbol.st_shndx, 0);
	return symbol.st_value + relocation->r_addend +
	       (place			       ? place->number
		: section.sh_flags & SHF_ALLOC ? NOWHERE
					       : 0);
}

static void apply(const struct relocator *relocator, Elf_Data *table, Elf_Scn *target)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(target, &header) || header.sh_type != SHT_PROGBITS ||
	    header.sh_flags & SHF_ALLOC ||
	    (header.sh_flags & SHF_COMPRESSED && elf_compress(target, 0, 0) < 0) ||
	    !(data = elf_getdata(target, NULL)) || !data->d_buf)
		return;
	for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		size_t width = type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
		uint64_t value = htole64(value_of(relocator, &relocation));

		if (width && data->d_size >= width && relocation.r_offset <= data->d_size - width)
			memcpy((uint8_t *)data->d_buf + relocation.r_offset, &value, width);
	}
}

bool module_dwarf_relocate(Elf *elf, const struct cst_image *image)
{
	GElf_Shdr header = { 0 };
	struct relocator relocator = {
		elf, .symbols = elf_getdata(elf_section_named(elf, ".symtab", &header), NULL)
	};
	bool is_placed = place_sections(&relocator, header.sh_link, image);

	for (Elf_Scn *table = NULL; is_placed && (table = elf_nextscn(elf, table));)
		if (gelf_getshdr(table, &header) && header.sh_type == SHT_RELA)
			apply(&relocator, elf_getdata(table, NULL),
			      elf_getscn(elf, header.sh_info));
	hash_map_free(&relocator.places);
	return is_placed;
}
