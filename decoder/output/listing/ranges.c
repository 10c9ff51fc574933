/* SPDX-License-Identifier: Apache-2.0 */
/* ID, START, END and COUNT, separated by tabs. */
#include "decoder/output/listing/comments.h"

static size_t describe(struct printer *printer, const struct cst_block *block, uint64_t address)
{
	struct writer *pool = &printer->texts.pool;

	writer_hex(pool, address);
	writer_char(pool, '\t');
	writer_hex(pool, address + block->size);
	writer_char(pool, '\t');
	writer_decimal(pool, block->instruction_count);
	write_file_and_line(printer, pool, "\t", block->image, block->offset);
	writer_char(pool, '\n');
	return 0;
}

static const struct cst_record *write_ranges(struct printer *printer,
					     struct printed_source *printed,
					     const struct cst_record *range,
					     const struct cst_record *end)
{
	do {
		const struct block_text *text = printer_text(printer, range);

		write_id_column(printer->out, printed);
		printer_copy(printer, text, 0, text->size);
	} while (++range < end && range->kind == CST_RECORD_RANGE);
	return range;
}

const struct text_format ranges_format = {
	.describe = describe,
	.ranges = write_ranges,
	.event = comment_event,
	.stack = comment_stack,
	.notice = comment_notice,
	.change_source = comment_source,
	.put_prefix = put_id_column,
};
