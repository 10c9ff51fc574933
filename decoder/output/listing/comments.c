/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/comments.h"

#include "decoder/output/escape.h"
#include "decoder/output/listing/fields.h"
#include "decoder/output/names.h"

/* Of a runaway recursion, only the two ends tell anything. */
#define STACK_END_FRAMES 100

static char *put_id(char *at, const struct printed_source *printed)
{
	return put_hex(at, printed->source->trace_id);
}

char *put_id_column(char *at, const struct printed_source *printed)
{
	return put_literal(put_id(at, printed), "\t");
}

static void begin(struct writer *out, const struct printed_source *printed, const char *kind,
		  enum style style)
{
	writer_style(out, style);
	writer_string(out, "# ");
	writer_string(out, kind);
	writer_char(out, ' ');
	writer_commit(out, put_id(writer_reserve(out, DIGITS_ROOM), printed));
}

static void end(struct writer *out)
{
	writer_style(out, STYLE_PLAIN);
	writer_char(out, '\n');
}

static void write_field(struct writer *out, const struct field *field)
{
	writer_char(out, ' ');
	writer_string(out, field->type == FIELD_WORD ? field->text : field->name);
	if (field->type == FIELD_WORD || field->type == FIELD_FLAG)
		return;
	writer_char(out, '=');
	if (field->type == FIELD_TEXT)
		writer_json(out, field->text);
	else
		writer_commit(out, put_field_value(writer_reserve(out, DIGITS_ROOM), field));
}

static void write_line(struct writer *out, const struct printed_source *printed,
		       const struct fields *fields, enum style style)
{
	begin(out, printed, fields->kind, style);
	for (size_t i = 0; i < fields->count; i++)
		write_field(out, &fields->items[i]);
	end(out);
}

void comment_notice(struct printer *printer, struct printed_source *printed,
		    const struct fields *fields)
{
	write_line(printer->out, printed, fields, STYLE_PROBLEM);
}

void comment_event(struct printer *printer, struct printed_source *printed,
		   const struct cst_record *record)
{
	struct fields fields;

	if (!fields_of(printer->options.capture, record, &fields))
		return;
	if (printer_is_fatal(printer, record))
		fields_add_fatal(&fields, printer->fatal_signal);
	write_line(printer->out, printed, &fields,
		   record->kind == CST_RECORD_GAP || printer_is_fatal(printer, record)
			   ? STYLE_PROBLEM
			   : STYLE_EVENT);
}

static void write_source(struct writer *out, const struct cst_source *source)
{
	if (source->cpu >= 0)
		write_field(out, &(struct field){ "cpu", FIELD_NUMBER, { source->cpu } });
	write_field(out, &(struct field){ "name", FIELD_TEXT, { .text = source->name } });
}

void comment_source(struct printer *printer, struct printed_source *printed)
{
	begin(printer->out, printed, "source", STYLE_HEADING);
	write_source(printer->out, printed->source);
	end(printer->out);
}

void write_frame_line(struct writer *out, const struct cst_line *frame)
{
	writer_text(out, frame->file ?: "?");
	writer_char(out, ':');
	writer_decimal(out, frame->line);
}

void write_file_and_line(struct printer *printer, struct writer *out, const char *before,
			 const struct cst_image *image, uint64_t offset)
{
	struct cst_lines *lines = printer->options.lines;
	struct cst_line frame;

	if (cst_lines_find(lines, image, offset, &frame)) {
		writer_string(out, before);
		write_frame_line(out, &frame);
	}
}

static void write_frame(struct printer *printer, size_t level, const struct cst_frame *frame)
{
	struct writer *out = printer->out;
	const struct cst_line *sites = NULL;
	size_t count =
		cst_lines_frames(printer->options.lines, frame->image, frame->offset, &sites);

	for (size_t i = 0; i + 1 < count; i++) {
		writer_string(out, "#       ");
		writer_function(out, sites[i].function ?: "?");
		writer_string(out, " (inlined) at ");
		write_frame_line(out, &sites[i]);
		writer_char(out, '\n');
	}
	writer_format(out, "# %4zu  ", level);
	if (frame->image)
		writer_location(out, frame->image, frame->offset);
	else
		writer_format(out, "[%s]", frame->function->name ?: "unknown");
	if (count) {
		writer_string(out, " at ");
		write_frame_line(out, &sites[count - 1]);
	}
	writer_char(out, '\n');
}

void comment_stack(struct printer *printer, struct printed_source *printed,
		   const struct printed_stack *stack)
{
	struct fields fields = fields_of_stack(stack);

	begin(printer->out, printed, "stack", stack->signal ? STYLE_PROBLEM : STYLE_HEADING);
	write_source(printer->out, printed->source);
	for (size_t i = 0; i < fields.count; i++)
		write_field(printer->out, &fields.items[i]);
	end(printer->out);
	for (size_t i = 0; i < stack->count; i++) {
		struct cst_frame frame;

		if (i == STACK_END_FRAMES && stack->count > 3 * STACK_END_FRAMES) {
			i = stack->count - STACK_END_FRAMES;
			writer_format(printer->out,
				      "#       (%zu more; --format=jsonl lists them)\n",
				      i - STACK_END_FRAMES);
		}
		frame = frame_placed(stack->frames[i]);
		write_frame(printer, i, &frame);
	}
	if (stack->is_partial)
		writer_string(printer->out, "#       (" PARTIAL_STACK_NOTE ")\n");
}
