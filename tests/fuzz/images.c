/* SPDX-License-Identifier: Apache-2.0 */
/* An ELF file, read for its names and its DWARF as the commands read it. */
#include <cstrace/source.h>

#include "decoder/image/image.h"
#include "decoder/image/unwind-index.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ITEMS = 200 };

static void read_names(const struct cst_image *image)
{
	struct unwind_index unwind_index = { .image = image };
	struct cst_symbol symbol, found;
	uint64_t size, start = 0, end = UINT64_MAX;

	cst_image_bytes(image, &size);
	image_narrow(image, 0, &start, &end);
	for (size_t i = 0; i < MOST_ITEMS && cst_image_list_symbol(image, i, &symbol); i++) {
		expect(symbol.offset < size && strlen(symbol.name) < SIZE_MAX);
		if (cst_image_symbol(image, symbol.offset, &found))
			expect(found.offset <= symbol.offset && found.size <= size - found.offset);
		cst_image_isa_at(image, cst_image_link_address(image, symbol.offset), &end);
		unwind_index_find(&unwind_index, symbol.offset, &found);
		unwind_index_lands(&unwind_index, symbol.offset + 4, symbol.offset + 8);
	}
	unwind_index_release(&unwind_index);
}

static void read_unit(struct cst_lines *lines, const struct cst_image *image,
		      const struct cst_compile_unit *unit)
{
	const struct cst_line *frames;
	uint64_t offset;

	for (size_t i = 0; i < unit->scope_count; i++)
		expect(unit->scopes[i].caller == CST_NO_SCOPE || unit->scopes[i].caller < i);
	for (size_t i = 0; i < MIN(unit->row_count, MOST_ITEMS); i++) {
		expect(unit->rows[i].scope == CST_NO_SCOPE ||
		       unit->rows[i].scope < unit->scope_count);
		if (cst_image_offset_of(image, unit->rows[i].address, &offset) &&
		    cst_lines_frames(lines, image, offset, &frames))
			expect(strlen(frames[0].file ?: "") < SIZE_MAX);
	}
}

static void read_lines(const struct cst_image *image)
{
	struct cst_lines *lines = cst_lines_new(NULL);
	const struct cst_compile_unit *unit;

	for (size_t i = 0; i < MOST_ITEMS && cst_lines_unit(lines, image, i, &unit, NULL) > 0; i++)
		read_unit(lines, image, unit);
	cst_lines_free(lines);
}

/* Once as a program, and once as a kernel module. */
static void read_file(struct input input, void (*read)(const struct cst_image *image))
{
	struct image_set *set = image_set_new(NULL, NULL);
	struct image_description description = { .path = "/image", .file = "image" };

	input_save(input, "image");
	read(image_set_get(set, image_set_add(set, &description, NULL)));
	description.module_address = 1ULL << 63;
	read(image_set_get(set, image_set_add(set, &description, NULL)));
	image_set_free(set);
}

void fuzz_elf(struct input input)
{
	read_file(input, read_names);
}

void fuzz_dwarf(struct input input)
{
	read_file(input, read_lines);
}
