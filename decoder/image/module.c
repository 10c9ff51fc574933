/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/module.h"

#include <sys/mman.h>

#include "common/util/bytes.h"
#include "common/util/hash-map.h"
#include "decoder/image/elf-symbols.h"
#include "decoder/image/module-plt.h"
#include "decoder/image/patch-sites.h"

enum { MAX_MODULE_TEXT = 128 << 20 }; /* the reach of a branch */
#define OUT_OF_REACH (1ULL << 63)

struct loader {
	struct elf_file *module;
	struct elf_symbols symbols;
	uint8_t *text;
	uint64_t address, size;
	struct hash_map exports; /* the kernel's addresses, by the hash and the length of a name */
};

static bool has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static uint64_t aligned(uint64_t size, uint64_t alignment)
{
	return alignment > 1 ? size + (alignment - size % alignment) % alignment : size;
}

/* The end of what is laid out so far lies between these two. */
struct reach {
	uint64_t least, most;
};

/* The loader sizes two sections itself. Kernels differ in how many entries ftrace gets. */
static bool skip_generated(const struct elf_file *module, const char *name, struct reach *reach)
{
	if (strcmp(name, ".plt") == 0) {
		uint64_t size = module_plt_size(module);

		*reach = (struct reach){ aligned(reach->least, PLT_ALIGNMENT) + size,
					 aligned(reach->most, PLT_ALIGNMENT) + size };
		return true;
	}
	if (strcmp(name, ".text.ftrace_trampoline") != 0)
		return false;
	*reach = (struct reach){ aligned(reach->least, 4) + PLT_ENTRY_SIZE,
				 aligned(reach->most, 4) + 2ULL * PLT_ENTRY_SIZE };
	return true;
}

static bool place_section(struct loader *loader, size_t index, const GElf_Shdr *header,
			  struct reach *reach)
{
	struct elf_file *module = loader->module;
	uint64_t start = aligned(reach->least, header->sh_addralign);

	if (header->sh_type != SHT_PROGBITS ||
	    start != aligned(reach->most, header->sh_addralign) || start < reach->least ||
	    start > MAX_MODULE_TEXT || header->sh_size > MAX_MODULE_TEXT - start ||
	    elf_file_contents(module, header).size != header->sh_size ||
	    !array_extend_to(&module->sections, index + 1))
		return false;
	module->sections.items[index] =
		(struct cst_segment){ start, header->sh_offset, header->sh_size, true };
	reach->least = reach->most = loader->size = start + header->sh_size;
	return true;
}

/* Code sections follow each other in their order, but for those that are freed after the start. */
static bool lay_out(struct loader *loader)
{
	struct elf_file *module = loader->module;
	struct reach reach = { 0 };
	Elf_Scn *section = NULL;
	bool has_plt = false;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(module->elf, &names) < 0)
		return false;
	while ((section = elf_nextscn(module->elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(module->elf, names, header.sh_name) ?: "";
		bool is_plt = strcmp(name, ".plt") == 0;

		/* The count of entries may be short, so it is used only where nothing else will do.
		 */
		if (is_plt && (loader->size || has_plt))
			break;
		has_plt |= is_plt;
		if (skip_generated(module, name, &reach) || !(header.sh_flags & SHF_EXECINSTR) ||
		    !(header.sh_flags & SHF_ALLOC) || has_prefix(name, ".init") || !header.sh_size)
			continue;
		if (!place_section(loader, elf_ndxscn(section), &header, &reach))
			break;
	}
	return loader->size;
}

static bool list_exports(struct loader *loader, const struct placed_kernel *kernel)
{
	struct elf_symbols symbols = elf_symbols_open(kernel->vmlinux, SHT_SYMTAB);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = elf_symbols_get(&symbols, i, &symbol)); i++) {
		struct hash_entry *entry;

		if (GELF_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_UNDEF)
			continue;
		entry = hash_map_put(&loader->exports, hash_bytes(name, strlen(name)),
				     strlen(name));
		if (!entry)
			return false;
		entry->number = symbol.st_value + kernel->slide;
	}
	return true;
}

/* As an offset from the module's start. */
static uint64_t target_of(const struct loader *loader, const GElf_Rela *relocation)
{
	GElf_Sym symbol;
	const char *name =
		elf_symbols_get(&loader->symbols, GELF_R_SYM(relocation->r_info), &symbol);
	const struct hash_entry *export;
	const struct cst_segment *section;

	if (!name)
		return OUT_OF_REACH;
	if (symbol.st_shndx == SHN_UNDEF) {
		export = hash_map_find(&loader->exports, hash_bytes(name, strlen(name)),
				       strlen(name));
		return export ? export->number + relocation->r_addend - loader->address
			      : OUT_OF_REACH;
	}
	section = elf_file_placed_section(loader->module, symbol.st_shndx);
	return section ? section->address + symbol.st_value + relocation->r_addend : OUT_OF_REACH;
}

static bool relocate(const struct loader *loader, const struct cst_segment *section,
		     const GElf_Rela *relocation)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info), word, mask;
	unsigned int width = type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 ? 26
			     : type == R_AARCH64_CONDBR19			  ? 19
			     : type == R_AARCH64_TSTBR14			  ? 14
										  : 0;
	unsigned int shift = width == 26 ? 0 : 5;
	uint64_t place = section->address + relocation->r_offset, distance;

	if (!width || section->size < 4 || relocation->r_offset > section->size - 4)
		return true;
	distance = target_of(loader, relocation) - place;
	/* The loader sends a call to a distant target through a stub of its own making. */
	if (distance + (2ULL << width) >= 4ULL << width)
		return patch_sites_add(loader->module, place);
	mask = ((1U << width) - 1) << shift;
	word = htole32((load_le32(loader->text + place) & ~mask) | (distance >> 2 << shift & mask));
	memcpy(loader->text + place, &word, sizeof(word));
	return true;
}

static bool apply_relocations(const struct loader *loader)
{
	Elf_Scn *table = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;

	while ((table = elf_nextscn(loader->module->elf, table)) && gelf_getshdr(table, &header)) {
		const struct cst_segment *section =
			elf_file_placed_section(loader->module, header.sh_info);
		Elf_Data *data =
			section && header.sh_type == SHT_RELA ? elf_getdata(table, NULL) : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
			if (!relocate(loader, section, &relocation))
				return false;
	}
	return true;
}

static Elf_Data *data_of(const struct elf_file *module, const char *section)
{
	GElf_Shdr header;

	return elf_getdata(elf_file_section(module, section, &header), NULL);
}

/* In a module the tables point at their code through relocations. */
static bool list_patch_sites(const struct loader *loader)
{
	struct elf_file *module = loader->module;
	const Elf_Data *entries = data_of(module, ".altinstructions");
	Elf_Data *keys = data_of(module, ".rela__jump_table");
	Elf_Data *alternatives =
		entries && entries->d_buf ? data_of(module, ".rela.altinstructions") : NULL;
	GElf_Rela site, replacement;

	for (int i = 0; gelf_getrela(keys, i, &site); i++)
		if (site.r_offset % STATIC_KEY_SIZE == 0 &&
		    !patch_sites_add_static_key(module, target_of(loader, &site)))
			return false;
	for (int i = 0; alternatives && gelf_getrela(alternatives, i, &site) &&
			gelf_getrela(alternatives, i + 1, &replacement);
	     i += 2)
		if (site.r_offset < entries->d_size &&
		    entries->d_size - site.r_offset >= ALTERNATIVE_SIZE &&
		    !patch_sites_add_alternative(module, target_of(loader, &site),
						 target_of(loader, &replacement),
						 (const uint8_t *)entries->d_buf + site.r_offset))
			return false;
	return true;
}

/* The module's bytes become those of its code alone. libelf has a mapping of its own. */
static bool copy_code(struct loader *loader)
{
	struct elf_file *module = loader->module;

	module->segments.count = 0;
	if (!array_append(&module->segments, (struct cst_segment){ 0, 0, loader->size, true }))
		return false;
	loader->text = mmap(NULL, loader->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	if (loader->text == MAP_FAILED)
		return false;
	array_for_each(section, &module->sections)
		memcpy(loader->text + section->address, module->bytes + section->offset,
		       section->size);
	munmap((void *)module->bytes, module->size);
	module->bytes = loader->text;
	module->size = loader->size;
	return true;
}

int module_load(struct elf_file *module, uint64_t address, const struct placed_kernel *kernel,
		struct cst_error **error)
{
	struct loader loader = { .module = module, .address = address };
	bool has_memory;

	if (module->header.e_type != ET_REL || module->header.e_machine != EM_AARCH64)
		return error_set(error, CST_ERROR_UNSUPPORTED, "%s is not an arm64 kernel module",
				 module->path);
	if (!lay_out(&loader))
		return error_set(error, CST_ERROR_UNSUPPORTED,
				 "%s does not show where its code was loaded", module->path);
	loader.symbols = elf_symbols_open(module, SHT_SYMTAB);
	has_memory = copy_code(&loader) && (!kernel->vmlinux || list_exports(&loader, kernel)) &&
		     apply_relocations(&loader) && list_patch_sites(&loader);
	hash_map_free(&loader.exports);
	return has_memory ? 0 : error_no_memory(error);
}
