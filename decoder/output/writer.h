/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Buffered output, to a file or to memory. Writing returns nothing: the first failure sticks,
 * later text is dropped, and writer_check() or writer_flush() reports it.
 */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"
#include "decoder/output/digits.h"

/* The most that one writer_reserve() may ask for. */
#define WRITER_RESERVE_LIMIT 65536

struct writer {
	char *buffer, *at, *end;
	const char *name; /* for messages; borrowed */
	int fd; /* -1 keeps everything in memory */
	int errnum;
	bool has_colour;
	/* Optional. Runs once, before the first bytes leave the buffer, and may change @fd. */
	void (*start)(struct writer *writer);
};

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_SYMBOL,
	STYLE_FAINT,
	STYLE_EVENT,
	STYLE_PROBLEM,
	STYLE_SOURCE,
};

/* The caller keeps @fd. */
int writer_init(struct writer *writer, int fd, const char *name, struct cst_error **error);
/* The text collects at writer->buffer, which can move at each write. */
int writer_init_memory(struct writer *writer, struct cst_error **error);
/* What a memory writer holds, as a new string. NULL when memory has run out. */
char *writer_copy(const struct writer *writer);
/* Does not flush. Accepts a zeroed writer. */
void writer_release(struct writer *writer);
#define cleanup_writer __attribute__((cleanup(writer_release)))

/* Cheap: call it after each batch, so that a full disk or a closed pipe ends the work. */
int writer_check(const struct writer *writer, struct cst_error **error);
int writer_flush(struct writer *writer, struct cst_error **error);

static inline size_t writer_size(const struct writer *writer)
{
	return writer->at - writer->buffer;
}

/* Records a failure, such as ENOMEM, that cost the output some text. */
static inline void writer_fail(struct writer *writer, int errnum)
{
	writer->errnum = writer->errnum ?: errnum;
}

/* Leaves WRITER_RESERVE_LIMIT bytes free. */
void writer_make_room(struct writer *writer);

/* For inner loops: at = writer_reserve(w, 64); at = put_hex(at, ...); writer_commit(w, at). */
static ALWAYS_INLINE char *writer_reserve(struct writer *writer, size_t size)
{
	if (UNLIKELY((size_t)(writer->end - writer->at) < size))
		writer_make_room(writer);
	return writer->at;
}

static ALWAYS_INLINE void writer_commit(struct writer *writer, char *at)
{
	writer->at = at;
}

void writer_bytes_in_pieces(struct writer *writer, const void *bytes, size_t size);

/* Of any size. */
static inline void writer_bytes(struct writer *writer, const void *bytes, size_t size)
{
	if (LIKELY(size <= (size_t)(writer->end - writer->at)))
		writer->at = mempcpy(writer->at, bytes, size);
	else
		writer_bytes_in_pieces(writer, bytes, size);
}

/* An empty line, and then @text on one of its own. */
void writer_heading(struct writer *writer, const char *text);

/* How far past the end of its text writer_padded() may read. */
#define WRITER_PADDING 64

/* Faster than writer_bytes() for short texts, since it copies in pieces of one size. */
static ALWAYS_INLINE void writer_padded(struct writer *writer, const char *text, size_t size)
{
	char *at = writer->at;

	if (UNLIKELY(size + WRITER_PADDING > (size_t)(writer->end - at))) {
		writer_bytes_in_pieces(writer, text, size);
		return;
	}
	memcpy(at, text, WRITER_PADDING);
	for (size_t done = WRITER_PADDING; done < size; done += WRITER_PADDING)
		memcpy(at + done, text + done, WRITER_PADDING);
	writer->at = at + size;
}

/* For our own text only. Names from a capture go through escape.h. */
static inline void writer_string(struct writer *writer, const char *text)
{
	writer_bytes(writer, text, strlen(text));
}

static inline void writer_char(struct writer *writer, char character)
{
	*writer_reserve(writer, 1) = character;
	writer->at++;
}

/* Such as 0x1f. */
static inline void writer_hex(struct writer *writer, uint64_t value)
{
	writer_commit(writer, put_hex(writer_reserve(writer, DIGITS_ROOM), value));
}

static inline void writer_decimal(struct writer *writer, uint64_t value)
{
	writer_commit(writer, put_decimal(writer_reserve(writer, DIGITS_ROOM), value));
}

/* Such as 1,234,567. */
char *put_grouped(char *at, uint64_t value);
/* The same, after enough spaces to fill @width. */
void writer_grouped(struct writer *writer, uint64_t value, unsigned int width);
void writer_spaces(struct writer *writer, size_t count);
/* Slow. */
PRINTF_LIKE(2, 3) void writer_format(struct writer *writer, const char *format, ...);

void writer_colour(struct writer *writer, enum style style);

/* Holds until STYLE_PLAIN, which must come before the end of the line. */
static inline void writer_style(struct writer *writer, enum style style)
{
	if (writer->has_colour)
		writer_colour(writer, style);
}
