/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/unwind-index.h"

#include <gelf.h>

#include "common/bytes.h"
#include "decoder/image/image.h"

enum { HEADER_SIZE = 12, ENTRY_SIZE = 8, FDE_START = 8, FDE_LENGTH = 12, FDE_SIZE = 16 };

/* Version 1, with every field in 32 bits: what the GNU and LLVM linkers write. */
static const uint8_t usual_header[] = { 1, 0x1b, 0x03, 0x3b };

static const uint8_t *bytes_at(const struct cst_image *image, uint64_t address, uint64_t size)
{
	uint64_t offset, file_size;
	const uint8_t *bytes = image_bytes(image, &file_size);

	if (!image_offset_of(image, address, &offset) || offset > file_size ||
	    size > file_size - offset)
		return NULL;
	return bytes + offset;
}

/* 0 if there is none. The image's own handle may be in use on another thread. */
static uint64_t index_address(const struct cst_image *image)
{
	uint64_t size, address = 0;
	const uint8_t *bytes = image_bytes(image, &size);
	Elf *elf = image_is_elf(image) ? elf_memory((char *)bytes, size) : NULL;
	GElf_Phdr segment;

	for (int i = 0; elf && !address && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			address = segment.p_vaddr;
	elf_end(elf);
	return address;
}

struct unwind_index unwind_index_open(const struct cst_image *image)
{
	struct unwind_index index = { .image = image, .address = index_address(image) };
	const uint8_t *header = index.address ? bytes_at(image, index.address, HEADER_SIZE) : NULL;
	uint64_t count;

	if (!header || memcmp(header, usual_header, sizeof(usual_header)) != 0)
		return index;
	count = load_le32(header + 8);
	index.entries = bytes_at(image, index.address + HEADER_SIZE, count * ENTRY_SIZE);
	index.count = index.entries ? count : 0;
	return index;
}

static uint64_t relative(uint64_t base, const uint8_t *field)
{
	return base + (int32_t)load_le32(field);
}

bool unwind_index_find(const struct unwind_index *index, uint64_t offset, struct cst_symbol *bounds)
{
	uint64_t address = cst_image_link_address(index->image, offset), start, fde_address;
	size_t low = 0, high = index->count;
	const uint8_t *entry, *fde;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (relative(index->address, index->entries + middle * ENTRY_SIZE) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	entry = index->entries + (low - 1) * ENTRY_SIZE;
	start = relative(index->address, entry);
	fde_address = relative(index->address, entry + 4);
	fde = bytes_at(index->image, fde_address, FDE_SIZE);
	/* If the entry's own start reads the same, it has the usual encoding too. */
	if (!fde || relative(fde_address + FDE_START, fde + FDE_START) != start)
		return false;
	*bounds = (struct cst_symbol){ NULL, offset - (address - start),
				       load_le32(fde + FDE_LENGTH) };
	return address - start < MIN(bounds->size, offset + 1);
}
