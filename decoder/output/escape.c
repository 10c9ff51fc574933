/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/escape.h"

enum syntax { SYNTAX_TEXT, SYNTAX_JSON, SYNTAX_XML };

/* The size of the UTF-8 sequence at @at, or 0. mbrtowc() would depend on the locale. */
static size_t read_character(const unsigned char *at, size_t left, uint32_t *character)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = __builtin_clz(~((uint32_t)at[0] << 24));

	*character = at[0] & (0x7f >> size);
	if (size == 0)
		return 1;
	if (size == 1 || size > 4 || size > left)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (at[i] & 0x3f);
	}
	if (*character < least[size] || *character > 0x10ffff || *character >> 11 == 0xd800 >> 11)
		return 0;
	/* Each plane ends with two non-characters, and \u can spell only those of the first. */
	return *character > 0xffff && (*character & 0xfffe) == 0xfffe ? 0 : size;
}

/* Controls, line separators, overrides of text direction, and what XML or D-Bus forbids. */
static bool is_unsafe(uint32_t character)
{
	return character < ' ' || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069) ||
	       (character >= 0xfdd0 && character <= 0xfdef) || (character & 0xfffe) == 0xfffe;
}

static const char *replacement(uint32_t character, enum syntax syntax)
{
	static const char *const table[][128] = {
		[SYNTAX_JSON] = { ['"'] = "\\\"", ['\\'] = "\\\\" },
		[SYNTAX_XML] = { ['"'] = "&quot;",
				 ['\''] = "&#39;",
				 ['&'] = "&amp;",
				 ['<'] = "&lt;",
				 ['>'] = "&gt;" },
	};

	return character < COUNT_OF(*table) ? table[syntax][character] : NULL;
}

static void write_code(struct writer *writer, const char *prefix, uint32_t code, int width)
{
	writer_string(writer, prefix);
	writer_commit(writer, put_hex_digits(writer_reserve(writer, DIGITS_ROOM), code, width));
}

static void write_escaped(struct writer *writer, const char *text, size_t size, enum syntax syntax)
{
	const unsigned char *at = (const unsigned char *)text, *end = at + size, *unwritten = at;

	while (at < end) {
		uint32_t character;
		size_t length = read_character(at, end - at, &character);

		if (length && !is_unsafe(character) && !replacement(character, syntax)) {
			at += length;
			continue;
		}
		writer_bytes(writer, unwritten, at - unwritten);
		if (!length)
			write_code(writer, syntax == SYNTAX_JSON ? "\\\\x" : "\\x", *at, 2);
		else if (!is_unsafe(character))
			writer_string(writer, replacement(character, syntax));
		else if (length == 1 && syntax != SYNTAX_JSON)
			write_code(writer, "\\x", character, 2);
		else
			write_code(writer, "\\u", character, 4);
		unwritten = at += length ?: 1;
	}
	writer_bytes(writer, unwritten, end - unwritten);
}

void writer_text_bytes(struct writer *writer, const char *text, size_t size)
{
	write_escaped(writer, text, size, SYNTAX_TEXT);
}

void writer_text(struct writer *writer, const char *text)
{
	writer_text_bytes(writer, text, strlen(text));
}

void writer_new_text(struct writer *writer, const char *text)
{
	if (text)
		writer_text(writer, text);
	else
		writer_fail(writer, ENOMEM);
}

void writer_json(struct writer *writer, const char *text)
{
	if (!text) {
		writer_string(writer, "null");
		return;
	}
	writer_char(writer, '"');
	write_escaped(writer, text, strlen(text), SYNTAX_JSON);
	writer_char(writer, '"');
}

void writer_xml(struct writer *writer, const char *text)
{
	write_escaped(writer, text, strlen(text), SYNTAX_XML);
}

char *text_escape(const char *text)
{
	cleanup_writer struct writer writer = { 0 };

	if (writer_init_memory(&writer, NULL) < 0)
		return NULL;
	writer_text(&writer, text);
	return writer_copy(&writer);
}
