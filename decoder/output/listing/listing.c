/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Every instruction, under a heading for each straight run. The first part of a block's text is
 * what may be left out when the block before it runs on into it.
 */
#include <cstrace/image.h>

#include "common/util/bytes.h"
#include "decoder/output/escape.h"
#include "decoder/output/listing/comments.h"
#include "decoder/output/listing/disassembler.h"
#include "decoder/output/listing/source-files.h"
#include "decoder/output/names.h"

/* Where the lowest segment of an ELF file lies, or the first byte of anything else. */
static uint64_t load_address(const struct cst_image *image, uint64_t offset, uint64_t address)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(image, &count);
	uint64_t lowest = count ? segments[0].address : cst_image_link_address(image, 0);

	for (size_t i = 1; i < count; i++)
		lowest = MIN(lowest, segments[i].address);
	return address - cst_image_link_address(image, offset) + lowest;
}

static void write_heading(struct writer *out, const struct cst_image *image, uint64_t offset,
			  uint64_t address)
{
	writer_location(out, image, offset);
	if (image) {
		writer_style(out, STYLE_FAINT);
		writer_string(out, " loaded at ");
		writer_hex(out, load_address(image, offset, address));
		writer_style(out, STYLE_PLAIN);
	}
	writer_char(out, '\n');
}

static uint64_t function_start(const struct cst_image *image, uint64_t offset)
{
	struct cst_symbol symbol;

	return image && cst_image_symbol(image, offset, &symbol) ? symbol.offset : NO_ADDRESS;
}

static void write_source(struct printer *printer, const struct cst_image *image, uint64_t offset)
{
	struct writer *out = &printer->texts.pool;
	const struct cst_line *frames;
	size_t count = cst_lines_frames(printer->options.lines, image, offset, &frames), size;
	const char *text;

	if (!count)
		return;
	writer_style(out, STYLE_FAINT);
	writer_string(out, "  ; ");
	for (size_t i = 0; i < count; i++) {
		write_frame_line(out, &frames[i]);
		if (i + 1 < count) {
			writer_string(out, " in ");
			writer_function(out, frames[i].function ?: "?");
			writer_string(out, ", inlined at ");
		}
	}
	writer_style(out, STYLE_PLAIN);
	text = source_files_line(printer->files, frames->file, frames->line, &size);
	if (text) {
		writer_string(out, "\n  ;     ");
		writer_style(out, STYLE_SOURCE);
		writer_source_text(out, text, size);
		writer_style(out, STYLE_PLAIN);
	}
	writer_char(out, '\n');
}

/* Equal for two instructions of one line that was inlined at the same places. */
static uint64_t source_identity(const struct printer *printer, const struct cst_image *image,
				uint64_t offset)
{
	const struct cst_line *frames = NULL;
	size_t count = cst_lines_frames(printer->options.lines, image, offset, &frames);
	uint64_t identity = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t parts[] = { identity, (uintptr_t)frames[i].file, frames[i].line };

		identity = hash_bytes(parts, sizeof(parts));
	}
	return identity;
}

static char *put_opcode(char *at, const uint8_t *code, size_t size, enum cst_isa isa)
{
	if (isa != CST_ISA_T32)
		return put_hex32(at, load_le32(code));
	at = put_literal(put_hex_digits(at, load_le16(code), 4), " ");
	return size == 4 ? put_hex_digits(at, load_le16(code + 2), 4) : put_literal(at, "    ");
}

static void write_instruction(struct printer *printer, const struct cst_block *block, size_t at,
			      uint64_t address)
{
	struct writer *out = &printer->texts.pool;
	size_t size = cst_block_instruction_size(block, at);
	uint64_t target;
	char *text;

	writer_style(out, STYLE_FAINT);
	text = put_hex(put_literal(writer_reserve(out, 3 * DIGITS_ROOM), "  "), address);
	text = put_opcode(put_literal(text, "  "), block->code + at, size, block->isa);
	writer_commit(out, put_literal(text, "  "));
	writer_style(out, STYLE_PLAIN);
	disassemble(printer->disassembler, out, block, at, address);
	if (at + size == block->size && block_has_target(block) &&
	    cst_block_locate(block, address - at, block_target(block, address - at), &target)) {
		writer_string(out, " <");
		writer_place(out, block->image, target);
		writer_char(out, '>');
	}
	writer_char(out, '\n');
}

static size_t describe(struct printer *printer, const struct cst_block *block, uint64_t address)
{
	struct writer *pool = &printer->texts.pool;
	const struct cst_image *image = block->image;
	uint64_t function = function_start(image, block->offset - 1);
	uint64_t line = source_identity(printer, image, block->offset - 1);
	size_t start = writer_size(pool), split = 0;

	for (size_t at = 0; at < block->size; at += cst_block_instruction_size(block, at)) {
		uint64_t offset = block->offset + at, last_function = function, last_line = line;

		function = function_start(image, offset);
		line = source_identity(printer, image, offset);
		if (at == 0 || function != last_function)
			write_heading(pool, image, offset, address + at);
		if (at == 0 && function == last_function)
			split = writer_size(pool) - start;
		if (line && (at == 0 || line != last_line || function != last_function))
			write_source(printer, image, offset);
		if (at == 0 && function == last_function && line == last_line)
			split = writer_size(pool) - start;
		write_instruction(printer, block, at, address + at);
	}
	return split;
}

static const struct cst_record *write_ranges(struct printer *printer,
					     struct printed_source *printed,
					     const struct cst_record *range,
					     const struct cst_record *end)
{
	uint64_t next = printed->next_address;

	do {
		const struct block_text *text = printer_text(printer, range);

		printer_copy(printer, text, range->address == next ? text->split : 0, text->size);
		next = range->address + text->code_size;
	} while (++range < end && range->kind == CST_RECORD_RANGE);
	printed->next_address = next;
	printed->last = range[-1];
	return range;
}

static void hide(UNUSED struct printer *printer, struct printed_source *printed,
		 UNUSED const struct cst_record *record)
{
	printed->next_address = NO_ADDRESS;
	printed->last.instruction_count = 0;
}

/* An instruction that faults never completes, so no range holds it. It is the one to see. */
static void write_interrupted(struct printer *printer, const struct printed_source *printed,
			      uint64_t address)
{
	struct cst_block code = *printer_block(printer, &printed->last);
	struct writer *out = printer->out;
	const uint8_t *bytes;
	uint64_t offset, size;

	if (!cst_block_locate(&code, printed->last.address, address, &offset))
		return;
	writer_string(out, "#   interrupted at ");
	writer_location(out, code.image, offset);
	write_file_and_line(printer, out, " ", code.image, offset);
	/* Only a file's bytes are known beyond the block, and only if the block has them too. */
	bytes = cst_image_bytes(code.image, &size);
	size = bytes && code.offset < size && code.code == bytes + code.offset ? size - offset : 0;
	code.code = size ? bytes + offset : NULL;
	/* An AArch32 branch may have changed the instruction set. */
	if (size >= 4 && (code.isa == CST_ISA_A64 || !(code.flags & CST_RANGE_BRANCH))) {
		writer_string(out, ":  ");
		disassemble(printer->disassembler, out, &code, 0, address);
	}
	writer_char(out, '\n');
}

static void write_event(struct printer *printer, struct printed_source *printed,
			const struct cst_record *record)
{
	comment_event(printer, printed, record);
	if (record_is_interruption(record) && printed->last.instruction_count)
		write_interrupted(printer, printed, record->event->exception.return_address);
	if (!record_is_time(record))
		hide(printer, printed, record);
}

static void change_source(struct printer *printer, struct printed_source *printed)
{
	printed->next_address = NO_ADDRESS;
	comment_source(printer, printed);
}

const struct text_format listing_format = {
	.describe = describe,
	.ranges = write_ranges,
	.event = write_event,
	.stack = comment_stack,
	.notice = comment_notice,
	.hide = hide,
	.change_source = change_source,
};
