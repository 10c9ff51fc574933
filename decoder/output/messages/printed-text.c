/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/messages/printed-text.h"

#include <inttypes.h>

#include "decoder/output/escape.h"

enum {
	/* A longer line is broken, and with more channels the lines so far are written as they are.
	 */
	LINE_SIZE = 4096,
	MOST_LINES = 1024,
	LONGEST_CHARACTER = 4,
};

struct text_source {
	uint64_t time;
	bool has_time, counts_cycles;
	const char *loss; /* the reason of a gap that no line has shown yet */
};

struct text_line {
	uint16_t source, master, channel;
	bool has_begun, is_whole, has_time;
	uint64_t time;
	size_t size;
	char *bytes; /* those that are not written yet */
};

static bool has_several_writers(const struct cst_capture *capture)
{
	const struct cst_source *source;
	size_t writers = 0;

	for (size_t i = 0; (source = cst_capture_source(capture, i)); i++)
		writers += source->unit.protocol == CST_PROTOCOL_ITM ||
			   source->unit.protocol == CST_PROTOCOL_STM;
	return writers > 1;
}

static void write_time(const struct printed_text *text, const struct text_source *source,
		       uint64_t time)
{
	uint64_t ns = cst_capture_time(text->capture, time);

	if (cst_capture_has_clock(text->capture) && !source->counts_cycles)
		writer_format(text->out, "[%5" PRIu64 ".%09" PRIu64 "] ", ns / 1000000000,
			      ns % 1000000000);
	else
		writer_format(text->out, "[%12" PRIu64 "] ", time);
}

/* Port 0 is where printf goes, so its lines stand as they were printed. */
static void write_label(const struct printed_text *text, const struct text_line *line)
{
	const struct cst_source *described = cst_capture_source(text->capture, line->source);
	const struct text_source *source = &text->sources.items[line->source];

	writer_style(text->out, STYLE_FAINT);
	if (source->has_time)
		write_time(text, source, line->has_time ? line->time : source->time);
	if (has_several_writers(text->capture))
		writer_format(text->out, "%#x ", described->trace_id);
	if (described->unit.protocol == CST_PROTOCOL_STM)
		writer_format(text->out, "master %u channel %u: ", line->master, line->channel);
	else if (line->channel)
		writer_format(text->out, "port %u: ", line->channel);
	writer_style(text->out, STYLE_PLAIN);
}

static void write_loss(struct printed_text *text, struct text_source *source, const char *before)
{
	writer_style(text->out, STYLE_PROBLEM);
	writer_format(text->out, "%s[gap: %s]", before, TAKE(source->loss));
	writer_style(text->out, STYLE_PLAIN);
}

/* Writes the first @size bytes of @line, and leaves the output standing in it. */
static void write_part(struct printed_text *text, struct text_line *line, size_t size)
{
	size_t number = line - text->lines.items + 1;

	if (text->open_line && text->open_line != number)
		writer_char(text->out, '\n');
	if (text->open_line != number)
		write_label(text, line);
	text->open_line = number;
	for (size_t at = 0; at < size;) {
		const char *tab = memchr(line->bytes + at, '\t', size - at);
		size_t end = tab ? (size_t)(tab - line->bytes) : size;

		writer_text_bytes(text->out, line->bytes + at, end - at);
		if (tab)
			writer_char(text->out, '\t');
		at = end + 1;
	}
	line->size -= size;
	memmove(line->bytes, line->bytes + size, line->size);
}

static void end_line(struct printed_text *text, struct text_line *line)
{
	struct text_source *source = &text->sources.items[line->source];

	if (!line->has_begun)
		return;
	while (line->size && line->bytes[line->size - 1] == '\r')
		line->size--;
	write_part(text, line, line->size);
	if (source->loss)
		write_loss(text, source, "  ");
	writer_char(text->out, '\n');
	text->open_line = 0;
	line->has_begun = line->is_whole = line->has_time = false;
}

static struct text_line *last_line(const struct printed_text *text)
{
	return text->last_line ? &text->lines.items[text->last_line - 1] : NULL;
}

/* A message's time comes after it, so a whole line waits for one more record. */
static void end_whole_line(struct printed_text *text)
{
	if (text->last_line && last_line(text)->is_whole)
		end_line(text, last_line(text));
}

static void drop_lines(struct printed_text *text)
{
	array_for_each(line, &text->lines)
		free(line->bytes);
	array_free(&text->lines);
	hash_map_free(&text->lines_by_channel);
	text->last_line = 0;
}

static void end_lines(struct printed_text *text)
{
	if (text->open_line)
		end_line(text, &text->lines.items[text->open_line - 1]);
	array_for_each(line, &text->lines)
		end_line(text, line);
	drop_lines(text);
}

static struct text_line *line_of(struct printed_text *text, uint16_t source,
				 const struct cst_software *message)
{
	struct text_line line = { .source = source,
				  .master = message->master,
				  .channel = message->channel };
	struct hash_entry *entry;

	if (text->lines.count == MOST_LINES)
		end_lines(text);
	entry = hash_map_put(&text->lines_by_channel, source,
			     (uint32_t)line.master << 16 | line.channel);
	if (entry && !entry->number) {
		if (!array_reserve(&text->lines, 1) || !(line.bytes = malloc(LINE_SIZE)))
			return NULL;
		text->lines.items[text->lines.count++] = line;
		entry->number = text->lines.count;
	}
	text->last_line = entry ? entry->number : 0;
	return last_line(text);
}

static void add_byte(struct printed_text *text, struct text_line *line, char byte)
{
	if (line->is_whole || (line->size == LINE_SIZE && byte != '\n'))
		end_line(text, line);
	line->has_begun = true;
	line->is_whole = byte == '\n';
	if (!line->is_whole)
		line->bytes[line->size++] = byte;
}

/* Zeros fill out the last word of a string. An STM's flag or mark ends a message. */
static bool take_message(struct printed_text *text, uint16_t source,
			 const struct cst_software *message)
{
	struct text_line *line = line_of(text, source, message);
	unsigned int size = message->kind == CST_SOFTWARE_DATA ? (message->bits + 7U) / 8 : 0;

	if (!line)
		return false;
	for (unsigned int i = 0; i < size && (size == 1 || message->value >> 8 * i); i++)
		add_byte(text, line, (char)(message->value >> 8 * i));
	text->bytes += size;
	line->is_whole |=
		line->has_begun && (message->kind == CST_SOFTWARE_FLAG || message->is_marked);
	return true;
}

static void take_time(struct printed_text *text, const struct cst_record *record)
{
	struct text_source *source = &text->sources.items[record->source];
	bool is_cycles = record->kind == CST_RECORD_CYCLES;

	/* An ITM can send both kinds, and the first to come is kept to. */
	if (source->has_time && source->counts_cycles != is_cycles)
		return;
	source->time = is_cycles ? source->time + record->value : record->value;
	source->has_time = true;
	source->counts_cycles = is_cycles;
	array_for_each(line, &text->lines) {
		if (line->has_begun && !line->has_time && line->source == record->source) {
			line->time = source->time;
			line->has_time = true;
		}
	}
}

/* Shows what a line holds so far, short of a character or a line's end that may go on. */
static void show_growing_line(struct printed_text *text, struct text_line *line)
{
	size_t size = line->size;

	while (size && line->size - size < LONGEST_CHARACTER - 1 &&
	       (uint8_t)line->bytes[size - 1] >> 6 == 2)
		size--;
	size = size && (line->bytes[size - 1] == '\r' || (uint8_t)line->bytes[size - 1] >= 0xc0)
		       ? size - 1
		       : line->size;
	if (size)
		write_part(text, line, size);
}

int printed_text_feed(void *context, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	struct printed_text *text = context;
	enum cst_protocol protocol =
		cst_capture_source(text->capture, records->source)->unit.protocol;

	if (protocol != CST_PROTOCOL_ITM && protocol != CST_PROTOCOL_STM)
		return 0;
	if (!array_extend_to(&text->sources, records->source + 1U))
		return error_no_memory(error);
	for (const struct cst_record *record = records; record < records + count; record++) {
		if (record->kind == CST_RECORD_CYCLES || record->kind == CST_RECORD_TIMESTAMP)
			take_time(text, record);
		end_whole_line(text);
		if (record->kind == CST_RECORD_GAP)
			text->sources.items[record->source].loss =
				cst_gap_reason_name(record->event->gap.reason);
		if (record->kind == CST_RECORD_SOFTWARE &&
		    record->event->software.kind <= CST_SOFTWARE_FLAG &&
		    !take_message(text, record->source, &record->event->software))
			return error_no_memory(error);
	}
	if (text->is_live)
		end_whole_line(text);
	if (text->is_live && text->last_line)
		show_growing_line(text, last_line(text));
	return 0;
}

void printed_text_finish(struct printed_text *text)
{
	end_lines(text);
	array_for_each(source, &text->sources) {
		if (source->loss && text->bytes) {
			write_loss(text, source, "");
			writer_char(text->out, '\n');
		}
	}
}

void printed_text_release(struct printed_text *text)
{
	drop_lines(text);
	array_free(&text->sources);
}
