/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/snapshot/ini-file.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/util/file.h"
#include "common/util/text.h"

enum { MAX_FILE_SIZE = 8 << 20, MAX_LINE_SIZE = 1 << 17, MAX_SECTIONS = 1 << 16 };

struct ini_reader {
	struct ini_file *file;
	unsigned int line;
	const char *heading; /* of a section that has no entry yet, or NULL */
	unsigned int heading_line;
};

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

/* A comment starts with ; or #, at the start of a line or after a space. */
static void cut_comment(char *line)
{
	for (char *mark = line; (mark = strpbrk(mark, ";#")); mark++) {
		if (mark == line || isspace((unsigned char)mark[-1])) {
			*mark = '\0';
			return;
		}
	}
}

static int start_section(struct ini_reader *reader, struct cst_error **error)
{
	struct ini_file *file = reader->file;
	struct ini_section *section;

	if (file->sections.count >= MAX_SECTIONS)
		return error_set(error, CST_ERROR_LIMIT,
				 "%s:%u: more than the limit of %d sections", file->path,
				 reader->line, MAX_SECTIONS);
	section = array_push(&file->sections);
	if (!section)
		return error_no_memory(error);
	section->name = strdup(TAKE(reader->heading));
	section->line = reader->heading_line ?: reader->line;
	return section->name ? 0 : error_no_memory(error);
}

static int add_entry(struct ini_reader *reader, char *key, char *value, struct cst_error **error)
{
	struct ini_file *file = reader->file;
	struct ini_entry *entry;

	if (reader->heading && start_section(reader, error) < 0)
		return -1;
	entry = array_push(&file->sections.items[file->sections.count - 1].entries);
	if (!entry)
		return error_no_memory(error);
	*entry = (struct ini_entry){ strdup(trim(key)), strdup(trim(value)), reader->line };
	return entry->key && entry->value ? 0 : error_no_memory(error);
}

static int read_line(struct ini_reader *reader, char *line, struct cst_error **error)
{
	char *end;

	while (space_at(line))
		line += space_at(line);
	cut_comment(line);
	if (!*line)
		return 0;
	/* A colon ends a key only where there is no equals sign, because of "PC(size:64)=0". */
	end = *line == '[' ? strchr(line, ']') : strchr(line, '=') ?: strchr(line, ':');
	if (!end)
		return ini_error(error, reader->file, reader->line,
				 "expected [SECTION] or KEY=VALUE");
	*end = '\0';
	if (*line != '[')
		return add_entry(reader, line, end + 1, error);
	reader->heading = trim(line + 1);
	reader->heading_line = reader->line;
	return 0;
}

static int read_lines(struct ini_file *file, char *text, struct cst_error **error)
{
	/* Entries before the first heading go into a section with no name. */
	struct ini_reader reader = { .file = file, .line = 1, .heading = "" };

	for (char *next; *text; text = next, reader.line++) {
		size_t length = strcspn(text, "\r\n");
		char *end = text + length;

		if (length > MAX_LINE_SIZE)
			return error_set(error, CST_ERROR_LIMIT,
					 "%s:%u: the line is longer than the limit of %d bytes",
					 file->path, reader.line, MAX_LINE_SIZE);
		next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
		*end = '\0';
		if (read_line(&reader, text, error) < 0)
			return -1;
	}
	return 0;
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
	cleanup_free char *text = file_read_text(AT_FDCWD, path, MAX_FILE_SIZE, &file->size, error);

	file->path = strdup(path);
	if (!text || !file->path)
		return error_no_memory(error);
	if (check_encoding(file, text, error) < 0)
		return -1;
	return read_lines(file, text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), error);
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
	return strcasecmp(section->name, name) == 0;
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
