/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/module-plt.h"

#include "common/util/hash-map.h"
#include "decoder/image/elf-symbols.h"

/* Each branch out of its section may need an entry. Those with one target and no addend share it.
 */
static uint64_t count_entries(const struct elf_symbols *symbols, Elf_Data *table, size_t section)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map targets = { 0 };
	uint64_t count = 0;
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);

		if ((type != R_AARCH64_CALL26 && type != R_AARCH64_JUMP26) ||
		    !elf_symbols_get(symbols, GELF_R_SYM(relocation.r_info), &symbol) ||
		    symbol.st_shndx == section)
			continue;
		if (relocation.r_addend)
			count++;
		else
			hash_map_put(&targets, relocation.r_info, 0);
	}
	return count + targets.count;
}

uint64_t module_plt_size(const struct elf_file *module)
{
	const struct elf_symbols symbols = elf_symbols_open(module, SHT_SYMTAB);
	GElf_Shdr header, target;
	uint64_t count = 1;
	size_t names = 0;

	elf_getshdrstrndx(module->elf, &names);
	for (Elf_Scn *table = NULL; (table = elf_nextscn(module->elf, table));)
		if (gelf_getshdr(table, &header) && header.sh_type == SHT_RELA &&
		    gelf_getshdr(elf_getscn(module->elf, header.sh_info), &target) &&
		    target.sh_flags & SHF_EXECINSTR &&
		    strncmp(elf_strptr(module->elf, names, target.sh_name) ?: "", ".init",
			    strlen(".init")) != 0)
			count += count_entries(&symbols, elf_getdata(table, NULL), header.sh_info);
	return count * PLT_ENTRY_SIZE;
}
