/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/snapshot/reader.h"

#include <ctype.h>

#include "common/util/text.h"

enum { MAX_INI_BYTES = 64 << 20 };

static uint64_t hash_name(const char *name, bool ignore_case)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
		hash = (hash ^ (ignore_case ? tolower(*byte) : *byte)) * 0x100000001b3ULL;
	return hash;
}

int reader_add_name(struct snapshot_reader *reader, enum name_kind kind, const char *name,
		    uint32_t index, struct cst_error **error)
{
	for (int ignore_case = 0; ignore_case < 2; ignore_case++) {
		struct hash_entry *entry = hash_map_put(
			&reader->names, hash_name(name, ignore_case), 2 * kind + ignore_case);

		if (!entry)
			return error_no_memory(error);
		if (entry->number)
			return !ignore_case;
		entry->number = index + 1;
	}
	return 0;
}

int reader_find_name(const struct snapshot_reader *reader, enum name_kind kind, const char *name)
{
	for (int ignore_case = 0; ignore_case < 2; ignore_case++) {
		const struct hash_entry *entry = hash_map_find(
			&reader->names, hash_name(name, ignore_case), 2 * kind + ignore_case);

		if (entry)
			return entry->number - 1;
	}
	return -1;
}

char *reader_path(const struct snapshot_reader *reader, const char *name, struct cst_error **error)
{
	cleanup_free char *path =
		name[0] == '/' ? strdup(name) : text_format("%s/%s", reader->directory, name);

	if (!path) {
		error_no_memory(error);
		return NULL;
	}
	/* Debuggers on Windows write backslashes. */
	if (strchr(name, '\\') && access(path, F_OK) < 0)
		for (char *byte = path + strlen(path) - strlen(name); *byte; byte++)
			if (*byte == '\\')
				*byte = '/';
	if (reader->has_manifest && !capture_holds(reader->capture, path) &&
	    (access(path, F_OK) == 0 || name[0] == '/')) {
		error_set(error, CST_ERROR_BAD_INPUT,
			  "%s names %s, which leads outside the capture", reader->directory, name);
		error_hint(error, "put the file itself in the capture, in place of a link or path");
		return NULL;
	}
	return TAKE(path);
}

int reader_read_ini(struct snapshot_reader *reader, const struct ini_file *parent,
		    const struct ini_entry *entry, struct ini_file *file, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, entry->value, error);

	if (!path)
		return -1;
	if (access(path, R_OK) < 0)
		return error_from_errno(error, errno, "%s:%u: cannot open %s", parent->path,
					entry->line, path);
	if (ini_file_read(file, path, error) < 0 ||
	    capture_note_file(reader->capture, path, false, error) < 0)
		return -1;
	reader->ini_bytes += file->size;
	if (reader->ini_bytes > MAX_INI_BYTES)
		return error_set(error, CST_ERROR_LIMIT,
				 "the ini files of %s are larger than the limit of %d MiB in all",
				 reader->directory, MAX_INI_BYTES >> 20);
	return 0;
}
