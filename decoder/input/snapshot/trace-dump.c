/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What Arm Development Studio's `trace dump` writes. contents.ini names the buffers' files and a
 * metadata file, which has a section for each source and for each buffer. It holds no code.
 */
#include "decoder/input/snapshot/reader.h"
#include "decoder/input/snapshot/snapshot.h"

/* Reads the source in the section @name, unless an earlier buffer has named it. */
static int find_source(struct snapshot_reader *reader, const struct ini_file *metadata,
		       const struct ini_entry *list, const char *name, struct cst_error **error)
{
	const struct ini_section *section = ini_find_section(metadata, name);
	int index = reader_find_name(reader, NAME_LOCATION, name);

	if (index >= 0)
		return index;
	if (!section)
		return ini_error(error, metadata, list->line, "there is no section [%s]", name);
	index = (int)reader->devices.count;
	if (devices_read_dumped_source(reader, metadata, section, error) < 0 ||
	    reader_add_name(reader, NAME_LOCATION, name, index, error) < 0)
		return -1;
	return index;
}

static int read_sources(struct snapshot_reader *reader, const struct ini_file *metadata,
			const struct ini_entry *list, uint32_t buffer, struct cst_error **error)
{
	cleanup_free char *copy = strdup(list->value);
	char *rest = copy, *name;

	if (!copy)
		return error_no_memory(error);
	while ((name = ini_next_item(&rest))) {
		int device = find_source(reader, metadata, list, name, error);

		if (device < 0 || (reader->devices.items[device].source >= 0 &&
				   buffers_route(reader, buffer,
						 reader->devices.items[device].source, error) < 0))
			return -1;
	}
	return 0;
}

static int read_buffer(struct snapshot_reader *reader, const struct ini_file *contents,
		       const struct ini_entry *files, const struct ini_file *metadata,
		       struct cst_error **missing, struct cst_error **error)
{
	const struct ini_section *section = ini_find_section(metadata, files->key);
	const struct ini_entry *sources =
		section ? ini_require(metadata, section, "sources", error) : NULL;
	int framing =
		sources ? buffers_read_framing(metadata, ini_find(section, "format"), error) : -1;
	int index;

	if (!section)
		return ini_error(error, contents, files->line, "%s has no section [%s]",
				 metadata->path, files->key);
	if (framing < 0)
		return -1;
	if (reader->buffers.count >= MAX_BUFFERS)
		return error_set(error, CST_ERROR_LIMIT, "%s:%u: more than the limit of %d buffers",
				 contents->path, files->line, MAX_BUFFERS);
	index = capture_add_buffer(reader->capture, files->value, framing, error);
	if (index < 0 || buffers_open_files(reader, contents, files, missing, error) < 0)
		return -1;
	return read_sources(reader, metadata, sources, index, error);
}

int trace_dump_read(struct snapshot_reader *reader, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, TRACE_DUMP_FILE, error);
	cleanup_ini_file struct ini_file contents = { 0 };
	cleanup_ini_file struct ini_file metadata = { 0 };
	cleanup_error struct cst_error *missing = NULL;
	const struct ini_entry *name;

	if (!path || ini_file_read(&contents, path, error) < 0 ||
	    capture_note_file(reader->capture, path, false, error) < 0)
		return -1;
	name = ini_find(ini_find_section(&contents, "trace"), "metadata");
	if (!name) {
		ini_error(error, &contents, 1, "[trace] names no metadata file");
		return error_hint(error, "dump it with its metadata, or name the trace file itself "
					 "and pass --protocol");
	}
	if (reader_read_ini(reader, &contents, name, &metadata, error) < 0)
		return -1;
	ini_for_each(entry, &contents, "trace")
		if (strncasecmp(entry->key, "buffer", strlen("buffer")) == 0 && entry->value[0] &&
		    read_buffer(reader, &contents, entry, &metadata, &missing, error) < 0)
			return -1;
	if (!reader->buffers.count)
		return ini_error(error, &contents, name->line, "[trace] lists no buffers");
	if (missing && !reader->capture->descriptors.count)
		return error_move(error, &missing);
	return devices_check_any_source(reader, error);
}
