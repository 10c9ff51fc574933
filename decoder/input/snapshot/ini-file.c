/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/snapshot/ini-file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <pthread.h>

#include "common/util/file.h"
#include "common/util/text.h"

enum {
	MAX_FILE_SIZE = 8 << 20,
	MAX_LINE_SIZE = 1 << 17,
	MAX_SECTIONS = 1 << 16,
	SECTION_NAME_KEPT = 49, /* inih drops the rest */
	/* inih would end the key of "PC(size:64)=0" at its colon, so this stands in for it. */
	HIDDEN_COLON = '\1',
};

struct ini_reader {
	struct ini_file *file;
	const char *rest;
	unsigned int line;
	unsigned int section_line; /* of a heading that has no entry yet, or 0 */
	struct cst_error *failure;
};

static void configure_inih(void)
{
	ini_use_stack = false;
	ini_initial_alloc = ini_max_line = MAX_LINE_SIZE;
	ini_inline_comment_prefixes = ";#";
}

static void replace_bytes(char *text, size_t size, char from, char to)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] == from)
			text[i] = to;
}

/* Gives inih a line without its indent, which it would take for a continuation. */
static char *next_line(char *line, int room, void *context)
{
	struct ini_reader *reading = context;
	const char *start = reading->rest + strspn(reading->rest, " \t\f\v");
	size_t length = strcspn(start, "\r\n");
	const char *end = start + length;

	if (!*start || reading->failure)
		return NULL;
	reading->line++;
	if (length + 3 > (size_t)room) {
		error_set(&reading->failure, CST_ERROR_LIMIT,
			  "%s:%u: the line is longer than the limit of %d bytes",
			  reading->file->path, reading->line, room - 3);
		return NULL;
	}
	reading->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
	memcpy(line, start, length);
	memcpy(line + length, "\n", 2);
	if (line[0] == '[')
		reading->section_line = reading->line;
	else if (strchr(line, '='))
		replace_bytes(line, strcspn(line, "="), ':', HIDDEN_COLON);
	return line;
}

/* The size of the space that @text starts with. A copy from a web page brings no-break ones. */
static size_t space_at(const char *text)
{
	return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : isspace((unsigned char)*text) != 0;
}

static char *trim(char *text)
{
	size_t length = 0;

	while (space_at(text))
		text += space_at(text);
	for (size_t at = 0; text[at]; at += space_at(text + at) ?: 1)
		if (!space_at(text + at))
			length = at + 1;
	if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0] &&
	    !memchr(text + 1, text[0], length - 2)) {
		text++;
		length -= 2;
	}
	text[length] = '\0';
	return text;
}

static char *copy_trimmed(const char *text)
{
	char *copy = strdup(text);
	const char *trimmed = copy ? trim(copy) : NULL;

	return copy ? memmove(copy, trimmed, strlen(trimmed) + 1) : NULL;
}

static int start_section(struct ini_reader *reading, const char *name)
{
	struct ini_file *file = reading->file;
	struct ini_section *section;

	if (file->sections.count >= MAX_SECTIONS)
		return error_set(&reading->failure, CST_ERROR_LIMIT,
				 "%s:%u: more than the limit of %d sections", file->path,
				 reading->line, MAX_SECTIONS);
	section = array_push(&file->sections);
	if (!section)
		return error_no_memory(&reading->failure);
	section->name = copy_trimmed(name);
	section->line = reading->section_line ?: reading->line;
	reading->section_line = 0;
	return section->name ? 0 : error_no_memory(&reading->failure);
}

static int add_entry(struct ini_reader *reading, const char *key, const char *value)
{
	struct ini_file *file = reading->file;
	struct ini_entry *entry =
		array_push(&file->sections.items[file->sections.count - 1].entries);

	if (!entry)
		return error_no_memory(&reading->failure);
	*entry = (struct ini_entry){ copy_trimmed(key), copy_trimmed(value), reading->line };
	if (!entry->key || !entry->value)
		return error_no_memory(&reading->failure);
	replace_bytes(entry->key, strlen(entry->key), HIDDEN_COLON, ':');
	return 0;
}

static int handle_entry(void *context, const char *section, const char *key, const char *value)
{
	struct ini_reader *reading = context;

	if ((reading->section_line || reading->file->sections.count == 0) &&
	    start_section(reading, section) < 0)
		return false;
	return add_entry(reading, key, value) == 0;
}

static int check_encoding(const struct ini_file *file, const char *text, struct cst_error **error)
{
	unsigned int line = 1;

	if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0) {
		ini_error(error, file, 1, "the file is UTF-16 text");
		return error_hint(error, "save it as UTF-8");
	}
	if (strlen(text) == file->size)
		return 0;
	for (; *text; text++)
		line += *text == '\n';
	return ini_error(error, file, line, "a zero byte: the file is damaged, or is not text");
}

int ini_file_read(struct ini_file *file, const char *path, struct cst_error **error)
{
	static pthread_once_t configured = PTHREAD_ONCE_INIT;
	cleanup_free char *text = file_read_text(AT_FDCWD, path, MAX_FILE_SIZE, &file->size, error);
	struct ini_reader reading = { .file = file, .rest = text };
	int bad_line;

	file->path = strdup(path);
	if (!text || !file->path)
		return error_no_memory(error);
	if (check_encoding(file, text, error) < 0)
		return -1;
	if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
		reading.rest += 3;
	pthread_once(&configured, configure_inih);
	bad_line = ini_parse_stream(next_line, &reading, handle_entry, &reading);
	if (reading.failure)
		return error_move(error, &reading.failure);
	if (bad_line < 0)
		return error_no_memory(error);
	return bad_line ? ini_error(error, file, bad_line, "expected [SECTION] or KEY=VALUE") : 0;
}

void ini_file_free(struct ini_file *file)
{
	array_for_each(section, &file->sections) {
		array_for_each(entry, &section->entries) {
			free(entry->key);
			free(entry->value);
		}
		array_free(&section->entries);
		free(section->name);
	}
	array_free(&file->sections);
	free(TAKE(file->path));
}

bool ini_section_is(const struct ini_section *section, const char *name)
{
	return strncasecmp(section->name, name, SECTION_NAME_KEPT) == 0;
}

const struct ini_section *ini_find_section(const struct ini_file *file, const char *name)
{
	array_for_each(section, &file->sections)
		if (ini_section_is(section, name))
			return section;
	return NULL;
}

const struct ini_entry *ini_find(const struct ini_section *section, const char *key)
{
	for (size_t i = section ? section->entries.count : 0; i--;) {
		const struct ini_entry *entry = &section->entries.items[i];

		if (strcasecmp(entry->key, key) == 0 && *entry->value)
			return entry;
	}
	return NULL;
}

const struct ini_entry *ini_require(const struct ini_file *file, const struct ini_section *section,
				    const char *key, struct cst_error **error)
{
	const struct ini_entry *entry = ini_find(section, key);

	if (!entry)
		ini_error(error, file, section->line, "[%s] has no %s", section->name, key);
	return entry;
}

int ini_number(const struct ini_file *file, const struct ini_entry *entry, uint64_t *number,
	       struct cst_error **error)
{
	if (!entry || text_to_number(entry->value, number))
		return 0;
	ini_error(error, file, entry->line, "%s is '%s', which is not a number", entry->key,
		  entry->value);
	return error_hint(error, "write it in decimal, or in hexadecimal after 0x");
}

char *ini_next_item(char **list)
{
	while (*list) {
		char *item = trim(strsep(list, ","));

		if (*item)
			return item;
	}
	return NULL;
}
