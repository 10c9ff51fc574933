/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/vector-table.h"

#include "common/util/span.h"

enum { VECTOR_SIZE = 4, RESET = 1 };

/* A vector is the address of a function, with bit 0 set. */
static const char *function_at(const struct cst_image *image, uint32_t vector)
{
	struct cst_symbol symbol;
	uint64_t offset;

	return vector & 1 && cst_image_offset_of(image, vector - 1, &offset) &&
			       cst_image_symbol(image, offset, &symbol) && symbol.offset == offset
		       ? symbol.name
		       : NULL;
}

/* It starts a segment, with the first stack pointer and then the handler of reset. */
static struct span find_table(const struct cst_image *image)
{
	uint64_t size;
	size_t count;
	const uint8_t *bytes = cst_image_bytes(image, &size);
	const struct cst_segment *segments = cst_image_segments(image, &count);

	for (size_t i = 0; i < count; i++) {
		struct span table =
			span_first(span_from((struct span){ bytes, size }, segments[i].offset),
				   segments[i].size);

		if (span_u32(table, 0) % VECTOR_SIZE == 0 &&
		    function_at(image, span_u32(table, (uint64_t)RESET * VECTOR_SIZE)))
			return table;
	}
	return (struct span){ 0 };
}

const char *vector_table_handler(const struct cst_capture *capture, unsigned int number)
{
	const struct cst_image *image;

	for (size_t i = 0; (image = cst_capture_image(capture, i)); i++) {
		struct span table = find_table(image);

		if (table.size)
			return function_at(image, span_u32(table, (uint64_t)number * VECTOR_SIZE));
	}
	return NULL;
}
