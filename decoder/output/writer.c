/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/writer.h"

#include <stdarg.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "common/util/text.h"

/* Large enough that system calls cost little, and small enough to stay in the cache. */
#define FILE_BUFFER_SIZE (2 * WRITER_RESERVE_LIMIT)

int writer_init(struct writer *writer, int fd, const char *name, struct cst_error **error)
{
	size_t size = fd < 0 ? WRITER_RESERVE_LIMIT : FILE_BUFFER_SIZE;
	char *buffer = malloc(size);

	if (!buffer)
		return error_no_memory(error);
	*writer = (struct writer){
		.buffer = buffer, .at = buffer, .end = buffer + size, .name = name, .fd = fd
	};
	return 0;
}

int writer_init_memory(struct writer *writer, struct cst_error **error)
{
	return writer_init(writer, -1, "memory", error);
}

char *writer_copy(const struct writer *writer)
{
	return writer->errnum ? NULL : strndup(writer->buffer, writer_size(writer));
}

void writer_release(struct writer *writer)
{
	free(writer->buffer);
	writer->buffer = writer->at = writer->end = NULL;
}

int writer_check(const struct writer *writer, struct cst_error **error)
{
	if (!writer->errnum)
		return 0;
	if (writer->errnum == ENOMEM)
		return error_no_memory(error);
	return error_from_errno(error, writer->errnum, "cannot write %s", writer->name);
}

static void drain(struct writer *writer)
{
	cleanup_error struct cst_error *error = NULL;
	size_t size = writer_size(writer);

	if (size && writer->start)
		TAKE(writer->start)(writer);
	if (!writer->errnum &&
	    file_write_all(writer->fd, writer->name, writer->buffer, size, &error) < 0)
		writer->errnum = cst_error_errno(error) ?: ENOMEM;
	writer->at = writer->buffer;
}

int writer_flush(struct writer *writer, struct cst_error **error)
{
	if (writer->fd >= 0)
		drain(writer);
	return writer_check(writer, error);
}

static void grow(struct writer *writer)
{
	size_t used = writer_size(writer), capacity = writer->end - writer->buffer;

	if (!writer->errnum &&
	    array_grow(&writer->buffer, &capacity, used, WRITER_RESERVE_LIMIT, 1)) {
		writer->at = writer->buffer + used;
		writer->end = writer->buffer + capacity;
	} else {
		writer->errnum = ENOMEM;
		writer->at = writer->buffer;
	}
}

void writer_make_room(struct writer *writer)
{
	if (writer->fd < 0)
		grow(writer);
	else
		drain(writer);
}

void writer_bytes_in_pieces(struct writer *writer, const void *bytes, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = MIN(size - done, WRITER_RESERVE_LIMIT);
		writer_commit(writer, mempcpy(writer_reserve(writer, piece),
					      (const char *)bytes + done, piece));
	}
}

void writer_spaces(struct writer *writer, size_t count)
{
	for (size_t piece; count; count -= piece) {
		piece = MIN(count, WRITER_RESERVE_LIMIT);
		memset(writer_reserve(writer, piece), ' ', piece);
		writer->at += piece;
	}
}

char *put_grouped(char *at, uint64_t value)
{
	char digits[DIGITS_ROOM];
	size_t count = put_decimal(digits, value) - digits;

	for (size_t i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return at;
}

void writer_grouped(struct writer *writer, uint64_t value, unsigned int width)
{
	char text[DIGITS_ROOM];
	size_t size = put_grouped(text, value) - text;

	writer_spaces(writer, width > size ? width - size : 0);
	writer_bytes(writer, text, size);
}

void writer_format(struct writer *writer, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_vformat(format, arguments);
	va_end(arguments);
	if (!text) {
		writer_fail(writer, ENOMEM);
		return;
	}
	writer_bytes(writer, text, strlen(text));
	free(text);
}

void writer_colour(struct writer *writer, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[m",    [STYLE_HEADING] = "\033[1m",
		[STYLE_SYMBOL] = "\033[33m", [STYLE_FAINT] = "\033[2m",
		[STYLE_EVENT] = "\033[36m",  [STYLE_PROBLEM] = "\033[1;31m",
		[STYLE_SOURCE] = "\033[32m",
	};

	writer_string(writer, sequences[style]);
}

void writer_heading(struct writer *writer, const char *text)
{
	writer_char(writer, '\n');
	writer_style(writer, STYLE_HEADING);
	writer_string(writer, text);
	writer_style(writer, STYLE_PLAIN);
	writer_char(writer, '\n');
}
