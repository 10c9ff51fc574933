/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/names.h"

#include "decoder/output/escape.h"

void writer_function(struct writer *writer, const char *name)
{
	cleanup_free char *demangled = name_demangle(name, NAME_SHORT);

	if (demangled)
		writer_text(writer, demangled);
	else
		writer_fail(writer, ENOMEM);
}

void writer_place(struct writer *writer, const struct cst_image *image, uint64_t offset)
{
	struct cst_symbol symbol;

	if (!image) {
		writer_hex(writer, offset);
		return;
	}
	if (cst_image_symbol(image, offset, &symbol)) {
		writer_function(writer, symbol.name);
		offset -= symbol.offset;
		if (offset == 0)
			return;
	} else {
		writer_text(writer, cst_image_name(image));
		offset = cst_image_link_address(image, offset);
	}
	writer_char(writer, '+');
	writer_hex(writer, offset);
}
