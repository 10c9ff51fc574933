/* SPDX-License-Identifier: Apache-2.0 */
/* libdw reads neither landing pads nor encoded addresses, and not every build has it. */
#include "decoder/image/unwind-index.h"

#include "common/util/dwarf-cursor.h"
#include "common/util/sorted.h"
#include "decoder/image/elf-file.h"

/* The pointer encodings of the Linux Standard Base. */
enum {
	ENCODING_POINTER = 0x00,
	ENCODING_LEB128 = 0x01,
	ENCODING_SIGNED = 0x08,
	ENCODING_FORMAT = 0x0f,
	ENCODING_RELATIVE = 0x10,
	ENCODING_OMITTED = 0xff,
};

/* Bounds the work for each frame that an exception passes. */
enum { MAX_CALL_SITES = 4096 };

/* From the common entry that several functions share. */
struct encodings {
	uint8_t address, handlers;
};

static struct dwarf_cursor cursor_at(const struct cst_image *image, uint64_t address)
{
	uint64_t offset, size;
	const uint8_t *bytes = cst_image_bytes(image, &size);

	if (!cst_image_offset_of(image, address, &offset) || offset > size)
		offset = size;
	return (struct dwarf_cursor){ bytes + offset, bytes + size, address,
				      bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4 };
}

static uint64_t read_encoded(struct dwarf_cursor *cursor, uint8_t encoding)
{
	uint64_t base = encoding & ENCODING_RELATIVE ? cursor->address : 0, value, sign;
	unsigned int format = encoding & ENCODING_FORMAT & ~ENCODING_SIGNED;
	unsigned int size =
		format == ENCODING_POINTER ? cursor->pointer_size : 1U << (MIN(format, 4) - 1);

	if (encoding == ENCODING_OMITTED)
		return 0;
	if (format == ENCODING_LEB128)
		return base + cursor_leb128(cursor);
	value = cursor_fixed(cursor, size);
	sign = encoding & ENCODING_SIGNED ? 1ULL << (8 * size - 1) : 0;
	return value ? base + ((value ^ sign) - sign) : 0;
}

static struct encodings read_common_entry(struct dwarf_cursor cursor)
{
	struct encodings encodings = { ENCODING_POINTER, ENCODING_OMITTED };
	struct dwarf_cursor entry = cursor_take(&cursor, cursor_fixed(&cursor, 4)), letters;

	cursor_take(&entry, 5); /* the ID and the version */
	letters = cursor_take(&entry,
			      strnlen((const char *)entry.at, MIN(entry.end - entry.at, 8)) + 1);
	if (cursor_fixed(&letters, 1) != 'z')
		return encodings;
	for (int i = 0; i < 4;
	     i++) /* two alignments, the link register, and the size of the rest */
		cursor_leb128(&entry);
	for (uint64_t letter; (letter = cursor_fixed(&letters, 1));) {
		if (letter == 'P')
			read_encoded(&entry, cursor_fixed(&entry, 1));
		else if (letter == 'L')
			encodings.handlers = cursor_fixed(&entry, 1);
		else if (letter == 'R')
			encodings.address = cursor_fixed(&entry, 1);
	}
	return encodings;
}

/* The image's own handle may be in use on another thread, so this makes another. */
static bool find_section(const struct cst_image *image, GElf_Shdr *header)
{
	struct elf_file file = { 0 };
	bool is_found;

	file.bytes = cst_image_bytes(image, &file.size);
	file.elf = cst_image_is_elf(image) ? elf_memory((char *)file.bytes, file.size) : NULL;
	is_found = file.elf && elf_file_section(&file, ".eh_frame", header);
	elf_end(file.elf);
	return is_found;
}

static int compare_entries(const void *left, const void *right)
{
	const struct unwind_entry *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->size, b->size);
}

static void read_entries(struct unwind_index *index)
{
	struct encodings encodings = { 0 };
	uint64_t common = 0;
	struct dwarf_cursor rest;
	GElf_Shdr header;

	index->is_read = true;
	if (!find_section(index->image, &header))
		return;
	rest = cursor_at(index->image, header.sh_addr);
	for (rest = cursor_take(&rest, header.sh_size); rest.at < rest.end;) {
		struct dwarf_cursor entry = cursor_take(&rest, cursor_fixed(&rest, 4));
		uint64_t here = entry.address, back = cursor_fixed(&entry, 4);
		struct unwind_entry added;

		if (!back)
			continue;
		if (common != here - back)
			encodings = read_common_entry(cursor_at(index->image, here - back));
		common = here - back;
		added.start = read_encoded(&entry, encodings.address);
		added.size = read_encoded(&entry, encodings.address & ENCODING_FORMAT);
		cursor_leb128(&entry);
		added.handlers = read_encoded(&entry, encodings.handlers);
		if (added.size && !array_append(&index->entries, added))
			return array_free(&index->entries);
	}
	array_sort(&index->entries, compare_entries);
}

static const struct unwind_entry *find_entry(struct unwind_index *index, uint64_t address)
{
	size_t low;

	if (!index->is_read)
		read_entries(index);
	low = PARTITION_POINT(i, index->entries.count, index->entries.items[i].start <= address);
	if (!low ||
	    address - index->entries.items[low - 1].start >= index->entries.items[low - 1].size)
		return NULL;
	return &index->entries.items[low - 1];
}

bool unwind_index_find(struct unwind_index *index, uint64_t offset, struct cst_symbol *bounds)
{
	uint64_t address = cst_image_link_address(index->image, offset);
	const struct unwind_entry *entry = find_entry(index, address);

	if (!entry || address - entry->start > offset)
		return false;
	*bounds = (struct cst_symbol){ NULL, offset - (address - entry->start), entry->size };
	return true;
}

bool unwind_index_lands(struct unwind_index *index, uint64_t call, uint64_t pad)
{
	uint64_t address = cst_image_link_address(index->image, call), base;
	const struct unwind_entry *entry = find_entry(index, address);
	struct dwarf_cursor table;
	uint8_t encoding;

	if (!entry || !entry->handlers)
		return false;
	table = cursor_at(index->image, entry->handlers);
	base = read_encoded(&table, cursor_fixed(&table, 1)) ?: entry->start;
	if (cursor_fixed(&table, 1) != ENCODING_OMITTED)
		cursor_leb128(&table); /* where the types are */
	encoding = cursor_fixed(&table, 1);
	table = cursor_take(&table, cursor_leb128(&table));
	for (int i = 0; i < MAX_CALL_SITES && table.at < table.end; i++) {
		uint64_t start = entry->start + read_encoded(&table, encoding);
		uint64_t size = read_encoded(&table, encoding),
			 target = read_encoded(&table, encoding);

		cursor_leb128(&table); /* what it catches */
		if (address - start < size)
			return target && base + target == cst_image_link_address(index->image, pad);
	}
	return false;
}

void unwind_index_release(struct unwind_index *index)
{
	array_free(&index->entries);
}
