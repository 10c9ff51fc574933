/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/patch-sites.h"

#include "common/util/bytes.h"
#include "common/util/sorted.h"
#include "decoder/image/elf-symbols.h"

enum { A64_SIZE = 4, SITE_LENGTH_AT = 10, REPLACEMENT_LENGTH_AT = 11 };
#define A64_NOP 0xd503201fU

static uint32_t word_at(const struct elf_file *file, uint64_t offset)
{
	return offset < file->size && file->size - offset >= A64_SIZE
		       ? load_le32(file->bytes + offset)
		       : 0;
}

/* B and BL; CBZ and TBZ; B.cond; the indirect ones; and ISB, which has an atom too. */
static bool is_waypoint(uint32_t word)
{
	return (word & 0x7c000000) == 0x14000000 || (word & 0x7c000000) == 0x34000000 ||
	       word >> 24 == 0x54 || word >> 25 == 0x6b || (word & 0xfffff0ff) == 0xd50330df;
}

bool patch_sites_add(struct elf_file *file, uint64_t site)
{
	return site >= file->size || array_append(&file->patch_sites, site & ~(A64_SIZE - 1ULL));
}

bool patch_sites_add_static_key(struct elf_file *file, uint64_t site)
{
	uint32_t word = word_at(file, site);

	return (word != A64_NOP && !is_waypoint(word)) || patch_sites_add(file, site);
}

bool patch_sites_add_alternative(struct elf_file *file, uint64_t site, uint64_t replacement,
				 const uint8_t *entry)
{
	for (unsigned int at = 0; at < entry[SITE_LENGTH_AT]; at += A64_SIZE) {
		/* One that a function patches has no replacement. */
		bool gains = at < entry[REPLACEMENT_LENGTH_AT] &&
			     is_waypoint(word_at(file, replacement + at));

		if ((gains || is_waypoint(word_at(file, site + at))) &&
		    !patch_sites_add(file, site + at))
			return false;
	}
	return true;
}

/* An offset past the end if the file has no byte of that address. */
static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
	const struct cst_segment *segment = elf_file_segment_at(file, address);

	return segment ? segment->offset + (address - segment->address) : file->size;
}

static uint64_t follow_field(const struct elf_file *file, uint64_t address)
{
	return offset_of(file, address + (int32_t)word_at(file, offset_of(file, address)));
}

static bool add_table(struct elf_file *file, uint64_t address, uint64_t size, size_t entry_size)
{
	uint64_t offset = offset_of(file, address);
	bool has_memory = true;

	size = MIN(size, file->size - offset);
	for (uint64_t at = 0; has_memory && at + entry_size <= size; at += entry_size) {
		uint64_t site = follow_field(file, address + at);

		has_memory = entry_size == STATIC_KEY_SIZE
				     ? patch_sites_add_static_key(file, site)
				     : patch_sites_add_alternative(
					       file, site, follow_field(file, address + at + 4),
					       file->bytes + offset + at);
	}
	return has_memory;
}

bool patch_sites_add_vmlinux(struct elf_file *file)
{
	uint64_t keys = 0, keys_end = 0;
	GElf_Shdr alternatives;

	if (file->header.e_machine != EM_AARCH64 || file->header.e_type == ET_REL ||
	    !elf_file_section(file, ".altinstructions", &alternatives))
		return true;
	if (!elf_symbols_find(file, "__start___jump_table", &keys) ||
	    !elf_symbols_find(file, "__stop___jump_table", &keys_end))
		keys_end = keys;
	return add_table(file, alternatives.sh_addr, alternatives.sh_size, ALTERNATIVE_SIZE) &&
	       add_table(file, keys, keys_end - keys, STATIC_KEY_SIZE);
}

void patch_sites_sort(struct elf_file *file)
{
	array_sort(&file->patch_sites, compare_numbers);
}

bool patch_sites_narrow(const struct elf_file *file, uint64_t offset, uint64_t *start,
			uint64_t *end)
{
	const uint64_t *sites = file->patch_sites.items;
	size_t passed = PARTITION_POINT(i, file->patch_sites.count, sites[i] <= offset);
	bool is_site = passed && offset - sites[passed - 1] < A64_SIZE;

	if (passed)
		*start = MAX(*start, sites[passed - 1] + (is_site ? 0 : A64_SIZE));
	if (is_site)
		*end = MIN(*end, sites[passed - 1] + A64_SIZE);
	else if (passed < file->patch_sites.count)
		*end = MIN(*end, sites[passed]);
	return is_site;
}
