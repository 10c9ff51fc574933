/* SPDX-License-Identifier: Apache-2.0 */
/*
 * ID, KIND, FROM, its place, TO and its place, separated by tabs. A line is the first part of one
 * block's text, which tells how it is left, and the second part of the next one's.
 */
#include <inttypes.h>

#include "decoder/output/listing/comments.h"
#include "decoder/output/listing/fields.h"
#include "decoder/output/names.h"

static void write_end(struct printer *printer, struct writer *out, const struct cst_image *image,
		      uint64_t offset, uint64_t address)
{
	writer_char(out, '\t');
	writer_hex(out, address);
	writer_char(out, '\t');
	writer_location(out, image, offset);
	write_file_and_line(printer, out, " ", image, offset);
}

static void write_departure(struct printer *printer, struct writer *out, const char *kind,
			    const struct cst_block *block, uint64_t address)
{
	uint64_t last = block_last_offset(block);

	writer_string(out, kind);
	write_end(printer, out, block->image, block->offset + last, address + last);
}

static size_t describe(struct printer *printer, const struct cst_block *block, uint64_t address)
{
	struct writer *pool = &printer->texts.pool;
	size_t start = writer_size(pool), split;

	write_departure(printer, pool, branch_kind_name(block->flags), block, address);
	split = writer_size(pool) - start;
	write_end(printer, pool, block->image, block->offset, address);
	writer_char(pool, '\n');
	return split;
}

static ALWAYS_INLINE void write_from(struct printer *printer, const struct printed_source *printed,
				     const struct cst_record *range)
{
	const struct block_text *text = printer_text(printer, range);

	write_id_column(printer->out, printed);
	printer_copy(printer, text, 0, text->split);
}

static ALWAYS_INLINE void write_to(struct printer *printer, const struct cst_record *range)
{
	const struct block_text *text = printer_text(printer, range);

	printer_copy(printer, text, text->split, text->size);
}

/* Writes how the last range was left, if not by running on into @range. */
static void arrive(struct printer *printer, struct printed_source *printed,
		   const struct cst_record *range)
{
	const struct cst_record *last = &printed->last;

	if (last->instruction_count && printed->is_in_exception) {
		write_id_column(printer->out, printed);
		write_departure(printer, printer->out, "exception", printer_block(printer, last),
				last->address);
		write_to(printer, range);
	} else if (is_taken_branch(last)) {
		write_from(printer, printed, last);
		write_to(printer, range);
	}
}

static void remember(struct printed_source *printed, const struct cst_record *range, bool is_shown)
{
	printed->last = *range;
	printed->is_last_shown = is_shown;
	printed->is_in_exception = false;
}

static const struct cst_record *write_ranges(struct printer *printer,
					     struct printed_source *printed,
					     const struct cst_record *range,
					     const struct cst_record *end)
{
	arrive(printer, printed, range);
	for (; range + 1 < end && range[1].kind == CST_RECORD_RANGE; range++) {
		if (is_taken_branch(range)) {
			write_from(printer, printed, range);
			write_to(printer, range + 1);
		}
	}
	remember(printed, range, true);
	return range + 1;
}

/* Writes a taken branch whose target gave no range. @target may be NO_ADDRESS. */
static void settle(struct printer *printer, struct printed_source *printed, uint64_t target)
{
	const struct cst_record last = printed->last;
	struct writer *out = printer->out;
	const struct cst_block *block;
	uint64_t offset;

	printed->last.flags = 0;
	if (!is_taken_branch(&last) || !printed->is_last_shown)
		return;
	block = printer_block(printer, &last);
	write_from(printer, printed, &last);
	if (block_has_target(block))
		target = block_target(block, last.address);
	if (target != NO_ADDRESS && cst_block_locate(block, last.address, target, &offset))
		write_end(printer, out, block->image, offset, target);
	else if (target != NO_ADDRESS)
		writer_format(out, "\t0x%" PRIx64 "\t?", target);
	else
		writer_string(out, "\t?\t?");
	writer_char(out, '\n');
}

static void lose_flow(struct printer *printer, struct printed_source *printed, uint64_t target)
{
	settle(printer, printed, target);
	printed->last.instruction_count = 0;
}

static void finish(struct printer *printer, struct printed_source *printed)
{
	lose_flow(printer, printed, NO_ADDRESS);
}

static void follow_event(struct printer *printer, struct printed_source *printed,
			 const struct cst_record *record)
{
	const struct cst_event *event = record->event;

	switch (record->kind) {
	case CST_RECORD_EXCEPTION:
		/* With no instruction in between, the exception will return to the target. */
		settle(printer, printed,
		       event->exception.has_return_address ? event->exception.return_address
							   : NO_ADDRESS);
		printed->is_in_exception = true;
		break;
	case CST_RECORD_GAP:
	case CST_RECORD_ADDRESS:
	case CST_RECORD_TRACE_ON:
		lose_flow(printer, printed, record_arrival(record));
		break;
	default:
		break;
	}
}

static void write_event(struct printer *printer, struct printed_source *printed,
			const struct cst_record *record)
{
	follow_event(printer, printed, record);
	comment_event(printer, printed, record);
}

static void hide(struct printer *printer, struct printed_source *printed,
		 const struct cst_record *record)
{
	if (record->kind != CST_RECORD_RANGE) {
		follow_event(printer, printed, record);
		return;
	}
	if (printed->is_last_shown)
		arrive(printer, printed, record);
	remember(printed, record, false);
}

const struct text_format branches_format = {
	.describe = describe,
	.ranges = write_ranges,
	.event = write_event,
	.stack = comment_stack,
	.notice = comment_notice,
	.hide = hide,
	.finish = finish,
	.change_source = comment_source,
	.put_prefix = put_id_column,
};
