/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/image.h>

#include "decoder/output/listing/disassembler.h"
#include "decoder/output/listing/format.h"
#include "decoder/output/listing/source-files.h"

static void set_prefix(const struct printer *printer, struct printed_source *printed)
{
	const struct text_format *format = printer->options.format;

	if (format->put_prefix)
		printed->prefix_size =
			format->put_prefix(printed->prefix, printed) - printed->prefix;
}

/* A streamed capture gains sources while it is read. */
static void add_sources(struct printer *printer)
{
	const struct cst_source *source;

	for (size_t i = printer->source_count;
	     (source = cst_capture_source(printer->options.capture, i)); i++) {
		printer->sources[i] = (struct printed_source){
			.source = source,
			.index = i,
			.context = { .pid = -1, .tid = -1 },
			.next_address = NO_ADDRESS,
		};
		set_prefix(printer, &printer->sources[printer->source_count++]);
	}
}

struct printer *printer_new(const struct printer_options *options, struct cst_error **error)
{
	CLEANUP(printer_free) struct printer *printer = calloc(1, sizeof(*printer));
	size_t count = cst_capture_source_count(options->capture);

	if (!printer ||
	    !(printer->sources = calloc(MAX(count, (size_t)CST_MAX_STREAMED_SOURCES),
					sizeof(*printer->sources))) ||
	    !(printer->disassembler = disassembler_new()) ||
	    !(printer->files = source_files_new(options->source_dir))) {
		error_no_memory(error);
		return NULL;
	}
	printer->options = *options;
	printer->out = options->out;
	add_sources(printer);
	/* A lone source needs no introduction. */
	printer->current = count == 1 ? printer->sources : NULL;
	if (block_texts_init(&printer->texts, options->out->has_colour, error) < 0)
		return NULL;
	return TAKE(printer);
}

void printer_free(struct printer *printer)
{
	if (!printer)
		return;
	for (size_t i = 0; i < printer->source_count; i++)
		array_free(&printer->sources[i].held);
	block_texts_release(&printer->texts);
	disassembler_free(printer->disassembler);
	source_files_free(printer->files);
	free(printer->sources);
	free(printer);
}

uint64_t record_arrival(const struct cst_record *record)
{
	const struct cst_event *event = record->event;

	switch (record->kind) {
	case CST_RECORD_RANGE:
	case CST_RECORD_ADDRESS:
		return record->address;
	case CST_RECORD_GAP:
		return event->gap.reason == CST_GAP_NO_IMAGE && event->gap.has_address
			       ? event->gap.address
			       : NO_ADDRESS;
	default:
		return NO_ADDRESS;
	}
}

const struct cst_block *printer_block(const struct printer *printer, const struct cst_record *range)
{
	if (range->block == CUT_BLOCK)
		return &printer->sources[range->source].cut;
	return cst_decoder_block(printer->options.decoder, range->block);
}

const struct block_text *printer_make_text(struct printer *printer, const struct cst_record *range)
{
	struct block_texts *texts = &printer->texts;
	const struct block_text *known = block_texts_recall(texts, range->block, range->address);
	struct block_text *text = &printer->unkept;
	const struct cst_block *block;

	if (known)
		return known;
	block = printer_block(printer, range);
	*text = block_texts_begin(texts, range->address);
	text->code_size = block->size;
	text->split = printer->options.format->describe(printer, block, range->address);
	block_texts_end(texts, text);
	writer_fail(printer->out, texts->pool.errnum);
	if (range->block != CUT_BLOCK)
		block_texts_keep(texts, range->block, text);
	return text;
}

static void show_event(struct printer *printer, struct printed_source *printed,
		       const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CONTEXT) {
		printed->context = record->event->context;
		set_prefix(printer, printed);
	}
	printer->options.format->event(printer, printed, record);
}

static void show_hidden_state(struct printer *printer, struct printed_source *printed)
{
	const struct cst_event event = { .context = printed->context };
	struct cst_record time = { .kind = CST_RECORD_TIMESTAMP, .value = printed->hidden_time };
	struct cst_record context = { .kind = CST_RECORD_CONTEXT, .event = &event };

	time.source = context.source = printed->index;
	if (printed->has_hidden_time)
		show_event(printer, printed, &time);
	if (printed->has_hidden_context)
		show_event(printer, printed, &context);
	printed->has_hidden_time = printed->has_hidden_context = false;
}

void printer_show(struct printer *printer, const struct cst_record *records, size_t count)
{
	const struct text_format *format = printer->options.format;
	const struct cst_record *end = records + count;
	struct printed_source *printed;

	if (!count)
		return;
	if (records->source >= printer->source_count)
		add_sources(printer);
	printed = &printer->sources[records->source];
	if (printed != printer->current && format->change_source)
		format->change_source(printer, printed);
	printer->current = printed;
	if (printed->has_hidden_time || printed->has_hidden_context)
		show_hidden_state(printer, printed);
	while (records < end) {
		if (records->kind == CST_RECORD_RANGE)
			records = format->ranges(printer, printed, records, end);
		else
			show_event(printer, printed, records++);
	}
}

static void hide_record(struct printer *printer, const struct cst_record *record)
{
	struct printed_source *printed = &printer->sources[record->source];

	if (record->kind == CST_RECORD_CONTEXT) {
		printed->context = record->event->context;
		printed->has_hidden_context = true;
	} else if (record->kind == CST_RECORD_TIMESTAMP) {
		printed->hidden_time = record->value;
		printed->has_hidden_time = true;
	} else if (printer->options.format->hide) {
		printer->options.format->hide(printer, printed, record);
	}
}

void printer_hide(struct printer *printer, const struct cst_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		/* Of ranges in a row, only the first and the last can touch what is shown. */
		if (records[i].kind != CST_RECORD_RANGE || i == 0 || i + 1 == count ||
		    records[i - 1].kind != CST_RECORD_RANGE ||
		    records[i + 1].kind != CST_RECORD_RANGE)
			hide_record(printer, &records[i]);
	}
}

void printer_show_end(struct printer *printer, const struct cst_record *range, unsigned int count)
{
	struct printed_source *printed = &printer->sources[range->source];
	struct cst_block block = *printer_block(printer, range);
	struct cst_record start = *range, rest = *range;
	size_t skipped = 0;

	for (unsigned int i = count; i < range->instruction_count; i++)
		skipped += cst_block_instruction_size(&block, skipped);
	start.flags = 0;
	printer_hide(printer, &start, 1);

	block.code += skipped;
	block.offset += skipped;
	block.size -= skipped;
	block.displacement -= (int32_t)skipped;
	block.instruction_count = count;
	printed->cut = block;
	rest.block = CUT_BLOCK;
	rest.address += skipped;
	rest.instruction_count = count;
	printer_show(printer, &rest, 1);
}

void printer_finish(struct printer *printer)
{
	for (size_t i = 0; printer->options.format->finish && i < printer->source_count; i++)
		printer->options.format->finish(printer, &printer->sources[i]);
}

const char *printer_missing_source(const struct printer *printer)
{
	return source_files_all_missing(printer->files);
}

void printer_stack(struct printer *printer, size_t source, const struct printed_stack *stack)
{
	printer->options.format->stack(printer, &printer->sources[source], stack);
}

void printer_mark_fatal(struct printer *printer, const struct cst_record *exception,
			const char *signal)
{
	printer->fatal = exception ? exception->event : NULL;
	printer->fatal_signal = signal;
}

void printer_notice(struct printer *printer, size_t source, const struct fields *fields)
{
	printer->options.format->notice(printer, &printer->sources[source], fields);
}
