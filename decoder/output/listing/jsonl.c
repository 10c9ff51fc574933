/* SPDX-License-Identifier: Apache-2.0 */
/* One JSON object for each record. Addresses are strings, since many readers round big numbers. */
#include "decoder/output/json.h"
#include "decoder/output/listing/fields.h"
#include "decoder/output/listing/format.h"
#include "decoder/output/names.h"

static void write_function(struct json *json, const char *name)
{
	cleanup_free char *demangled = name ? cst_demangle(name, CST_NAME_SHORT) : NULL;

	json_text(json, "function", demangled ?: name);
}

static void write_lines(struct printer *printer, struct json *json, const struct cst_image *image,
			uint64_t offset)
{
	const struct cst_line *frames = NULL;
	size_t count = cst_lines_frames(printer->options.lines, image, offset, &frames);

	if (!count)
		return;
	json_array(json, "lines");
	for (size_t i = 0; i < count; i++) {
		json_object(json, NULL);
		json_text(json, "file", frames[i].file);
		json_number(json, "line", frames[i].line);
		write_function(json, frames[i].function);
		json_end(json);
	}
	json_end(json);
}

static void write_place(struct printer *printer, struct json *json, const struct cst_image *image,
			uint64_t offset)
{
	struct cst_symbol symbol;

	if (!image)
		return;
	json_text(json, "image", cst_image_name(image));
	json_hex(json, "link_address", cst_image_link_address(image, offset));
	if (cst_image_symbol(image, offset, &symbol)) {
		write_function(json, symbol.name);
		json_number(json, "offset", offset - symbol.offset);
	}
	write_lines(printer, json, image, offset);
}

/* The text ends where the value of "taken" belongs. */
static size_t describe(struct printer *printer, const struct cst_block *block, uint64_t address)
{
	static const char *const isas[] = { "a32", "t32", "a64", "other" };
	struct json json = json_resume(&printer->texts.pool);

	json_text(&json, "kind", "range");
	json_hex(&json, "start", address);
	json_hex(&json, "end", address + block->size);
	json_number(&json, "instructions", block->instruction_count);
	json_text(&json, "isa", isas[block->isa]);
	write_place(printer, &json, block->image, block->offset);
	if (block->flags & CST_RANGE_BRANCH)
		json_text(&json, "branch", branch_kind_name(block->flags));
	if (block->flags & CST_RANGE_CONDITIONAL)
		json_bool(&json, "conditional", true);
	if (block->flags & CST_RANGE_INDIRECT)
		json_bool(&json, "indirect", true);
	if (block_has_target(block))
		json_hex(&json, "target", block_target(block, address));
	json_key(&json, "taken");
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

static struct json begin(struct writer *out, const struct printed_source *printed, const char *kind)
{
	struct json json = json_resume(out);

	writer_commit(out, put_source(writer_reserve(out, sizeof(printed->prefix)), printed));
	json_text(&json, "kind", kind);
	return json;
}

static void write_field(struct json *json, const struct field *field)
{
	if (field->type == FIELD_TEXT || field->type == FIELD_WORD) {
		json_text(json, field->name, field->text);
	} else if (field->type == FIELD_FLAG) {
		json_bool(json, field->name, true);
	} else if (field->type == FIELD_HEX) {
		json_hex(json, field->name, field->value);
	} else {
		json_key(json, field->name);
		writer_commit(json->out,
			      put_field_value(writer_reserve(json->out, DIGITS_ROOM), field));
	}
}

static void write_fields(struct printer *printer, struct printed_source *printed,
			 const struct fields *fields)
{
	struct json json = begin(printer->out, printed, fields->kind);

	for (size_t i = 0; i < fields->count; i++)
		write_field(&json, &fields->items[i]);
	json_end(&json);
}

static void write_record(struct printer *printer, struct printed_source *printed,
			 const struct cst_record *record, uint64_t target, bool is_fatal)
{
	struct fields fields;

	if (!fields_of(printer->options.capture, record, &fields))
		return;
	if (is_fatal)
		fields_add_fatal(&fields, printer->fatal_signal);
	if (target != NO_ADDRESS)
		fields_append(&fields, "target", FIELD_HEX, target);
	write_fields(printer, printed, &fields);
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
			     kept == printed->held.items ? target : NO_ADDRESS, kept->is_fatal);
	}
	printed->held.count = 0;
}

static void hold(struct printer *printer, struct printed_source *printed,
		 const struct cst_record *record)
{
	struct kept_record kept = { *record, .is_fatal = printer_is_fatal(printer, record) };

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
		write_record(printer, printed, record, NO_ADDRESS, false);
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
			const struct printed_stack *stack)
{
	struct fields fields = fields_of_stack(stack);
	struct json json = begin(printer->out, printed, fields.kind);

	for (size_t i = 0; i < fields.count; i++)
		write_field(&json, &fields.items[i]);
	json_bool(&json, "partial", stack->is_partial);
	json_array(&json, "frames");
	for (size_t i = 0; i < stack->count; i++) {
		struct cst_frame frame = frame_placed(stack->frames[i]);

		json_object(&json, NULL);
		json_number(&json, "level", i);
		if (frame.image)
			write_place(printer, &json, frame.image, frame.offset);
		else
			json_text(&json, "name", frame.function->name);
		json_end(&json);
	}
	json_end(&json);
	json_end(&json);
}

const struct text_format jsonl_format = {
	.describe = describe,
	.ranges = write_ranges,
	.event = write_event,
	.stack = write_stack,
	.notice = write_fields,
	.hide = settle,
	.finish = finish,
	.put_prefix = put_prefix,
};
