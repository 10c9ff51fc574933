/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/plt.h"

#include "common/util/bytes.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "decoder/image/elf-symbols.h"

enum { STUB_CODE_SIZE = 12, MAX_IFUNCS = 1024 };
#define A64_BTI_C 0xd503245fU

/* The slot that `adrp x16, PAGE; ldr x17, [x16, OFFSET]` reads, or 0. */
static uint64_t a64_slot(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = load_le32(code), ldr = load_le32(code + 4);
	uint64_t pages = BITS(adrp, 23, 5) << 2 | BITS(adrp, 30, 29);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	pages -= (pages & 1 << 20) << 1;
	return (address & ~0xfffULL) + (pages << 12) + BITS(ldr, 21, 10) * 8;
}

/* The slot that `add ip, pc, HIGH; add ip, ip, MIDDLE; ldr pc, [ip, LOW]!` reads, or 0. */
static uint64_t a32_slot(const uint8_t *code, uint64_t address)
{
	uint32_t high = load_le32(code), middle = load_le32(code + 4), low = load_le32(code + 8);

	if (high >> 8 != 0xe28fc6 || middle >> 8 != 0xe28cca || low >> 12 != 0xe5bcf)
		return 0;
	return address + 8 + (BITS(high, 7, 0) << 20) + (BITS(middle, 7, 0) << 12) +
	       BITS(low, 11, 0);
}

/* Of several names the shortest, which is the one that people write. */
static const char *name_at(const struct symbol_table *table, const struct elf_file *file,
			   uint64_t address)
{
	const struct cst_segment *segment = elf_file_segment_at(file, address);
	const char *best = NULL;

	for (size_t i = 0; segment && i < table->entries.count; i++) {
		const struct cst_symbol *symbol = &table->entries.items[i].symbol;

		if (symbol->offset == segment->offset + (address - segment->address) &&
		    (!best || strlen(symbol->name) < strlen(best)))
			best = symbol->name;
	}
	return best;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (gelf_getrela(data, index, relocation))
		return true;
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static void name_slots(struct hash_map *slots, const struct symbol_table *table,
		       const struct elf_file *file)
{
	struct elf_symbols symbols = elf_symbols_open(file, SHT_DYNSYM);
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".rela.plt", &header)
					     ?: elf_file_section(file, ".rel.plt", &header),
				     NULL);

	for (int i = 0, ifuncs = 0; read_relocation(data, i, &relocation); i++) {
		struct hash_entry *entry = hash_map_put(slots, relocation.r_offset, 0);
		size_t index = GELF_R_SYM(relocation.r_info);

		if (entry && index)
			entry->pointer = (char *)elf_symbols_get(&symbols, index, &symbol);
		else if (entry && ifuncs++ < MAX_IFUNCS)
			entry->pointer = (char *)name_at(table, file, relocation.r_addend);
	}
}

static void add_stub(struct symbol_table *table, const char *name, uint64_t offset, uint64_t limit)
{
	if (name)
		symbol_table_add(
			table, (struct symbol_entry){ { name, offset, 0 }, limit, RANK_FUNCTION });
}

static void add_stubs(struct symbol_table *table, const struct elf_file *file,
		      const struct hash_map *slots, const char *section)
{
	bool is_a64 = file->header.e_machine == EM_AARCH64;
	GElf_Shdr header;
	uint64_t end;

	if (!elf_file_section(file, section, &header) || header.sh_type != SHT_PROGBITS ||
	    __builtin_add_overflow(header.sh_offset, header.sh_size, &end) || end > file->size)
		return;
	/* The first stub, which calls the dynamic linker, has no slot of that kind. */
	symbol_table_add(
		table, (struct symbol_entry){ { section, header.sh_offset, 0 }, end, RANK_LOCAL });
	for (uint64_t at = 0; at + STUB_CODE_SIZE <= header.sh_size; at += 4) {
		const uint8_t *code = file->bytes + header.sh_offset + at;
		const struct hash_entry *slot = hash_map_find(
			slots, (is_a64 ? a64_slot : a32_slot)(code, header.sh_addr + at), 0);
		bool has_landing_pad = at && load_le32(code - 4) == A64_BTI_C;

		if (slot && slot->pointer)
			add_stub(table,
				 symbol_table_keep(table,
						   text_format("%s@plt", (char *)slot->pointer)),
				 header.sh_offset + at - (has_landing_pad ? 4 : 0), end);
	}
}

void plt_symbols_add(struct symbol_table *table, const struct elf_file *file)
{
	struct hash_map slots = { 0 };

	name_slots(&slots, table, file);
	add_stubs(table, file, &slots, ".plt");
	add_stubs(table, file, &slots, ".iplt");
	hash_map_free(&slots);
}
