/* SPDX-License-Identifier: Apache-2.0 */
/* One JSON object for each record. Addresses are strings, since many readers round big numbers. */
#include "decoder/output/escape.h"
#include "decoder/output/listing/fields.h"
#include "decoder/output/listing/format.h"
#include "decoder/output/names.h"

static void write_key(struct writer *out, const char *name)
{
	writer_string(out, ",\"");
	writer_string(out, name);
	writer_string(out, "\":");
}

static void write_text(struct writer *out, const char *name, const char *text)
{
	write_key(out, name);
	writer_json(out, text);
}

static void write_number(struct writer *out, const char *name, uint64_t value)
{
	write_key(out, name);
	writer_decimal(out, value);
}

static void write_hex(struct writer *out, const char *name, uint64_t value)
{
	write_key(out, name);
	writer_char(out, '"');
	writer_hex(out, value);
	writer_char(out, '"');
}

static void write_bool(struct writer *out, const char *name, bool value)
{
	write_key(out, name);
	writer_string(out, value ? "true" : "false");
}

static void write_function(struct writer *out, const char *name)
{
	cleanup_free char *demangled = name ? name_demangle(name, NAME_SHORT) : NULL;

	write_text(out, "function", demangled ?: name);
}

static void write_lines(struct printer *printer, struct writer *out, const struct cst_image *image,
			uint64_t offset)
{
	const struct source_frame *frames = NULL;
	size_t count = source_lines_frames(printer->options.lines, image, offset, &frames);

	for (size_t i = 0; i < count; i++) {
		writer_string(out, i ? ",{\"file\":" : ",\"lines\":[{\"file\":");
		writer_json(out, frames[i].file);
		write_number(out, "line", frames[i].line);
		write_function(out, frames[i].function);
		writer_string(out, i + 1 < count ? "}" : "}]");
	}
}

static void write_place(struct printer *printer, struct writer *out, const struct cst_image *image,
			uint64_t offset)
{
	struct cst_symbol symbol;

	if (!image)
		return;
	write_text(out, "image", cst_image_name(image));
	write_hex(out, "link_address", cst_image_link_address(image, offset));
	if (cst_image_symbol(image, offset, &symbol)) {
		write_function(out, symbol.name);
		write_number(out, "offset", offset - symbol.offset);
	}
	write_lines(printer, out, image, offset);
}

/* The text ends where the value of "taken" belongs. */
static size_t describe(struct printer *printer, const struct cst_block *block, uint64_t address)
{
	static const char *const isas[] = { "a32", "t32", "a64", "other" };
	struct writer *pool = &printer->texts.pool;

	write_text(pool, "kind", "range");
	write_hex(pool, "start", address);
	write_hex(pool, "end", address + block->size);
	write_number(pool, "instructions", block->instruction_count);
	write_text(pool, "isa", isas[block->isa]);
	write_place(printer, pool, block->image, block->offset);
	if (block->flags & CST_RANGE_BRANCH)
		write_text(pool, "branch", branch_kind_name(block->flags));
	if (block->flags & CST_RANGE_CONDITIONAL)
		write_bool(pool, "conditional", true);
	if (block->flags & CST_RANGE_INDIRECT)
		write_bool(pool, "indirect", true);
	if (block_has_target(block))
		write_hex(pool, "target", block_target(block, address));
	write_key(pool, "taken");
	return 0;
}

static char *put_source(char *at, const struct printed_source *printed)
{
	at = put_decimal(put_literal(at, "{\"source\":"), printed->index);
	at = put_decimal(put_literal(at, ",\"id\":"), printed->source->trace_id);
	if (printed->source->cpu >= 0)
		at = put_decimal(put_literal(at, ",\"cpu\":"), printed->source->cpu);
	return at;
}

static char *put_prefix(char *at, const struct printed_source *printed)
{
	at = put_source(at, printed);
	if (printed->context.pid >= 0)
		at = put_decimal(put_literal(at, ",\"pid\":"), printed->context.pid);
	if (printed->context.tid >= 0)
		at = put_decimal(put_literal(at, ",\"tid\":"), printed->context.tid);
	return at;
}

static void begin(struct writer *out, const struct printed_source *printed, const char *kind)
{
	writer_commit(out, put_source(writer_reserve(out, sizeof(printed->prefix)), printed));
	write_text(out, "kind", kind);
}

static void write_field(struct writer *out, const struct field *field)
{
	if (field->type == FIELD_TEXT || field->type == FIELD_WORD) {
		write_text(out, field->name, field->text);
	} else if (field->type == FIELD_FLAG) {
		write_bool(out, field->name, true);
	} else if (field->type == FIELD_HEX) {
		write_hex(out, field->name, field->value);
	} else {
		write_key(out, field->name);
		writer_commit(out, put_field_value(writer_reserve(out, DIGITS_ROOM), field));
	}
}

static void write_record(struct printer *printer, const struct printed_source *printed,
			 const struct cst_record *record, uint64_t target)
{
	struct fields fields;

	if (!fields_of(printer->options.capture, record, &fields))
		return;
	if (target != NO_ADDRESS)
		fields_append(&fields, "target", FIELD_HEX, target);
	begin(printer->out, printed, fields.kind);
	for (size_t i = 0; i < fields.count; i++)
		write_field(printer->out, &fields.items[i]);
	writer_string(printer->out, "}\n");
}

static bool has_event(const struct cst_record *record)
{
	return record->kind == CST_RECORD_EXCEPTION || record->kind == CST_RECORD_CONTEXT;
}

/* Writes the exception that waited to learn its @target, and the records behind it. */
static void release(struct printer *printer, struct printed_source *printed, uint64_t target)
{
	array_for_each(kept, &printed->held) {
		if (has_event(&kept->record))
			kept->record.event = &kept->event;
		write_record(printer, printed, &kept->record,
			     kept == printed->held.items ? target : NO_ADDRESS);
	}
	printed->held.count = 0;
}

static void hold(struct printer *printer, struct printed_source *printed,
		 const struct cst_record *record)
{
	struct kept_record kept = { .record = *record };

	if (has_event(record))
		kept.event = *record->event;
	if (!array_append(&printed->held, kept))
		writer_fail(printer->out, ENOMEM);
}

static void settle(struct printer *printer, struct printed_source *printed,
		   const struct cst_record *record)
{
	release(printer, printed, record_arrival(record));
}

static void write_event(struct printer *printer, struct printed_source *printed,
			const struct cst_record *record)
{
	bool can_wait = record_is_time(record) || record->kind == CST_RECORD_CONTEXT ||
			record->kind == CST_RECORD_EVENT;

	if (!can_wait || printed->held.count == HELD_LIMIT)
		settle(printer, printed, record);
	if (printed->held.count || record->kind == CST_RECORD_EXCEPTION)
		hold(printer, printed, record);
	else
		write_record(printer, printed, record, NO_ADDRESS);
}

static const struct cst_record *write_ranges(struct printer *printer,
					     struct printed_source *printed,
					     const struct cst_record *range,
					     const struct cst_record *end)
{
	static const char endings[2][8] = { "false}\n", "true}\n" };
	struct writer *out = printer->out;

	settle(printer, printed, range);
	do {
		const struct block_text *text = printer_text(printer, range);
		bool is_taken = range->flags & CST_RANGE_TAKEN;
		char *at;

		writer_padded(out, printed->prefix, printed->prefix_size);
		printer_copy(printer, text, 0, text->size);
		at = memcpy(writer_reserve(out, sizeof(*endings)), endings[is_taken],
			    sizeof(*endings));
		writer_commit(out, at + strlen("false}\n") - is_taken);
	} while (++range < end && range->kind == CST_RECORD_RANGE);
	return range;
}

static void finish(struct printer *printer, struct printed_source *printed)
{
	release(printer, printed, NO_ADDRESS);
}

static void write_stack(struct printer *printer, struct printed_source *printed,
			const struct printed_frame *frames, size_t count, bool is_partial)
{
	struct writer *out = printer->out;

	begin(out, printed, "stack");
	write_bool(out, "partial", is_partial);
	writer_string(out, ",\"frames\":[");
	for (size_t i = 0; i < count; i++) {
		writer_format(out, "%s{\"level\":%zu", i ? "," : "", i);
		if (frames[i].image)
			write_place(printer, out, frames[i].image, frames[i].offset);
		else
			write_text(out, "name", frames[i].name);
		writer_char(out, '}');
	}
	writer_string(out, "]}\n");
}

const struct text_format jsonl_format = {
	.describe = describe,
	.ranges = write_ranges,
	.event = write_event,
	.stack = write_stack,
	.hide = settle,
	.finish = finish,
	.put_prefix = put_prefix,
};
