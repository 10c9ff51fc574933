/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/go-symbols.h"

#include "common/util/span.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum { HEADER_SIZE = 8 };

struct go_table {
	struct span names, functions;
	uint64_t count, text;
	unsigned int width; /* of an entry point, and of the offset of a function's record */
};

static uint64_t number_at(struct span span, uint64_t index, unsigned int width)
{
	return width == 8 ? span_u64(span, index * 8) : span_u32(span, index * 4);
}

/* From 1.18 on, the header has one more word, and entry points count from that. */
static bool read_header(struct span bytes, uint64_t text_section, struct go_table *table)
{
	uint32_t magic = span_u32(bytes, 0);
	unsigned int pointer = span_u32(bytes, 4) >> 24, extra = magic != MAGIC_1_16;
	struct span words = span_from(bytes, HEADER_SIZE);

	*table = (struct go_table){
		.names = span_from(bytes, number_at(words, 2 + extra, pointer)),
		.functions = span_from(bytes, number_at(words, 6 + extra, pointer)),
		.count = number_at(words, 0, pointer),
		.text = extra ? number_at(words, 2, pointer) ?: text_section : 0,
		.width = extra ? 4 : pointer,
	};
	return (magic == MAGIC_1_16 || magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
	       (pointer == 4 || pointer == 8) &&
	       table->count < table->functions.size / 2 / table->width;
}

static void add_function(struct symbol_table *symbols, const struct elf_file *file,
			 const struct go_table *table, uint64_t index)
{
	uint64_t start = table->text + number_at(table->functions, 2 * index, table->width);
	uint64_t end = table->text + number_at(table->functions, 2 * index + 2, table->width);
	struct span record = span_from(table->functions,
				       number_at(table->functions, 2 * index + 1, table->width));
	struct span name = span_from(table->names, span_u32(record, table->width));
	const struct cst_segment *segment = elf_file_segment_at(file, start);

	if (!segment || end <= start || !name.size || !name.bytes[0])
		return;
	symbol_table_add(symbols,
			 (struct symbol_entry){ { (const char *)name.bytes,
						  segment->offset + (start - segment->address),
						  end - start },
						segment->offset + segment->size,
						RANK_FUNCTION });
}

void go_symbols_add(struct symbol_table *symbols, const struct elf_file *file)
{
	GElf_Shdr header, text = { 0 };
	struct go_table table;

	if ((!elf_file_section(file, ".gopclntab", &header) &&
	     !elf_file_section(file, ".data.rel.ro.gopclntab", &header)) ||
	    header.sh_type == SHT_NOBITS)
		return;
	elf_file_section(file, ".text", &text);
	if (!read_header(elf_file_contents(file, &header), text.sh_addr, &table))
		return;
	/* Every name must end within the table. */
	while (table.names.size && table.names.bytes[table.names.size - 1])
		table.names.size--;
	for (uint64_t i = 0; i < table.count; i++)
		add_function(symbols, file, &table, i);
}
