/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/veneers.h"

#include "common/util/sorted.h"
#include "common/util/text.h"

enum { VENEER_SIZE = 12 };
#define A64_BR_X16 0xd61f0200U

/* Where `adrp x16, PAGE; add x16, x16, OFFSET; br x16` goes, or 0 for any other code. */
static uint64_t target_of(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = load_le32(code), add = load_le32(code + 4);
	uint64_t pages = BITS(adrp, 23, 5) << 2 | BITS(adrp, 30, 29);

	if (load_le32(code + 8) != A64_BR_X16 || (adrp & 0x9f00001f) != 0x90000010 ||
	    (add & 0xffc003ff) != 0x91000210)
		return 0;
	pages -= (pages & 1 << 20) << 1;
	return (address & ~0xfffULL) + (pages << 12) + BITS(add, 21, 10);
}

/* Of several names the shortest, which is the one that people write. */
static const char *name_at(const struct kallsyms *kallsyms, uint64_t address)
{
	const struct kernel_symbol *symbols = kallsyms->symbols.items;
	size_t count = kallsyms->symbols.count;
	const char *best = NULL;

	for (size_t at = PARTITION_POINT(i, count, symbols[i].address < address);
	     at < count && symbols[at].address == address; at++)
		if (!best || strlen(symbols[at].name) < strlen(best))
			best = symbols[at].name;
	return best;
}

void veneer_symbols_add(struct symbol_table *table, const struct kallsyms *kallsyms,
			struct span code, struct cst_segment place)
{
	for (uint64_t at = 0; at + VENEER_SIZE <= code.size; at += 4) {
		uint64_t target = target_of(code.bytes + at, place.address + at);
		const char *name = target ? name_at(kallsyms, target) : NULL;

		if (name && (name = symbol_table_keep(table, text_format("%s@plt", name))))
			symbol_table_add(table, (struct symbol_entry){
							{ name, place.offset + at, VENEER_SIZE },
							place.offset + at + VENEER_SIZE,
							RANK_FUNCTION });
	}
}
