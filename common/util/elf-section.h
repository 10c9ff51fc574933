/* SPDX-License-Identifier: Apache-2.0 */
/* libelf has no lookup of a section by its name. */
#pragma once

#include <gelf.h>
#include <string.h>

/* NULL if there is no such section, or if @elf is NULL. */
static inline Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) &&
		    strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name) == 0)
			break;
	}
	return section;
}
