/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/names.h"

#include "common/util/sorted.h"
#include "decoder/image/image.h"
#include "decoder/output/escape.h"

void writer_function(struct writer *writer, const char *name)
{
	cleanup_free char *demangled = name_demangle(name, NAME_SHORT);

	writer_new_text(writer, demangled);
}

/* Writes the function, or failing that the image, and gives the offset from it. */
static uint64_t write_base(struct writer *writer, const struct cst_image *image, uint64_t offset)
{
	struct cst_symbol symbol;

	if (!cst_image_symbol(image, offset, &symbol)) {
		writer_text(writer, cst_image_name(image));
		return cst_image_link_address(image, offset);
	}
	writer_function(writer, symbol.name);
	return offset - symbol.offset;
}

void writer_place(struct writer *writer, const struct cst_image *image, uint64_t offset)
{
	if (image) {
		offset = write_base(writer, image, offset);
		if (offset == 0)
			return;
		writer_char(writer, '+');
	}
	writer_hex(writer, offset);
}

void writer_location(struct writer *writer, const struct cst_image *image, uint64_t offset)
{
	if (!image) {
		writer_hex(writer, offset);
		return;
	}
	writer_style(writer, STYLE_SYMBOL);
	offset = write_base(writer, image, offset);
	writer_char(writer, '+');
	writer_hex(writer, offset);
	writer_style(writer, STYLE_PLAIN);
	writer_string(writer, " (");
	writer_text(writer, cst_image_name(image));
	writer_char(writer, ')');
}

static bool is_spelled(const char *symbol, enum name_form form, const char *name)
{
	cleanup_free char *text = name_demangle(symbol, form);
	size_t length = strlen(name);

	return text && strncmp(text, name, length) == 0 && (!text[length] || text[length] == '.');
}

/* The index of the first name at or after @offset. Every index past the end counts as after. */
static size_t first_name_at(const struct cst_image *image, uint64_t offset)
{
	struct cst_symbol symbol;

	return PARTITION_POINT(i, INT32_MAX,
			       image_symbol_name(image, i, &symbol) && symbol.offset < offset);
}

static bool is_name_of(const char *symbol, const char *name)
{
	return strcmp(symbol, name) == 0 || is_spelled(symbol, NAME_SHORT, name) ||
	       is_spelled(symbol, NAME_FULL, name);
}

bool function_has_name(const struct cst_image *image, const struct cst_symbol *symbol,
		       const char *name)
{
	struct cst_symbol alias;

	for (size_t i = first_name_at(image, symbol->offset);
	     image_symbol_name(image, i, &alias) && alias.offset == symbol->offset; i++)
		if (alias.name != symbol->name && is_name_of(alias.name, name))
			return true;
	return is_name_of(symbol->name, name);
}
