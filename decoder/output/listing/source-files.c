/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/source-files.h"

#include <ctype.h>
#include <fcntl.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "decoder/output/escape.h"

#define FILE_LIMIT (256 << 20)
#define LINE_LIMIT 400
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_file {
	char *text;
	ARRAY(uint32_t) starts; /* of each line, and then of the end */
};

struct source_files {
	const char *directory;
	struct hash_map files;
	const char *first_path;
	bool has_read_one;
};

struct source_files *source_files_new(const char *directory)
{
	struct source_files *files = calloc(1, sizeof(*files));

	if (files)
		files->directory = directory;
	return files;
}

void source_files_free(struct source_files *files)
{
	if (!files)
		return;
	hash_map_for_each(entry, &files->files) {
		struct source_file *file = entry->pointer;

		if (file) {
			free(file->text);
			array_free(&file->starts);
			free(file);
		}
	}
	hash_map_free(&files->files);
	free(files);
}

static bool load(struct source_file *file, const char *path)
{
	uint64_t size = 0;
	cleanup_close int fd = path ? file_open_regular(AT_FDCWD, path, &size, NULL) : -1;
	cleanup_free char *text = fd >= 0 && size <= FILE_LIMIT ? calloc(size + 1, 1) : NULL;
	size_t at;

	if (!text || file_read_at(fd, path, text, size, 0, NULL) < 0)
		return false;
	at = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	while (array_append(&file->starts, at) && at < size) {
		const char *end = memchr(text + at, '\n', size - at);

		at = end ? (size_t)(end - text) + 1 : size;
	}
	file->text = TAKE(text);
	return true;
}

/* The tree may have been built anywhere, so try ever shorter ends of the path in @directory. */
static void find(struct source_file *file, const char *directory, const char *path)
{
	for (const char *end = path; directory && end; end = strchr(end + 1, '/')) {
		cleanup_free char *moved = text_format("%s/%s", directory, end);

		if (load(file, moved))
			return;
	}
	load(file, path);
}

const char *source_files_line(struct source_files *files, const char *path, uint32_t line,
			      size_t *size)
{
	struct hash_entry *entry =
		path && *path ? hash_map_put(&files->files, (uintptr_t)path, 0) : NULL;
	const struct source_file *file;
	const char *start, *end;

	if (entry && !entry->pointer && (entry->pointer = calloc(1, sizeof(*file))))
		find(entry->pointer, files->directory, path);
	file = entry ? entry->pointer : NULL;
	files->first_path = files->first_path ?: path;
	files->has_read_one |= file && file->text;
	if (!file || line == 0 || line >= file->starts.count)
		return NULL;
	start = file->text + file->starts.items[line - 1];
	end = file->text + file->starts.items[line];
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	*size = MIN(end - start, LINE_LIMIT);
	return *size ? start : NULL;
}

const char *source_files_all_missing(const struct source_files *files)
{
	return files->has_read_one ? NULL : files->first_path;
}

void writer_source_text(struct writer *out, const char *text, size_t size)
{
	const char *end = text + size;

	for (const char *tab; (tab = memchr(text, '\t', end - text)); text = tab + 1) {
		writer_text_bytes(out, text, tab - text);
		writer_char(out, ' ');
	}
	writer_text_bytes(out, text, end - text);
}
