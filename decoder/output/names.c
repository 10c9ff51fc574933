/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/names.h"

#include <cstrace/image.h>

#include "decoder/output/escape.h"

void writer_function(struct writer *writer, const char *name)
{
	cleanup_free char *demangled = cst_demangle(name, CST_NAME_SHORT);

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
