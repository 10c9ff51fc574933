/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/snapshot/snapshot.h"

#include "common/format/fragment-table.h"
#include "decoder/input/raw/itm-syncs.h"
#include "decoder/input/snapshot/reader.h"

static void reader_free(struct snapshot_reader *reader)
{
	array_for_each(device, &reader->devices)
		free(device->name);
	array_free(&reader->devices);
	array_free(&reader->dumps);
	array_for_each(files, &reader->buffers)
		array_free(&files->extents);
	array_free(&reader->buffers);
	hash_map_free(&reader->names);
	error_clear(&reader->unread_source);
	manifest_free(&reader->manifest);
}

static int check_version(const struct ini_file *file, struct cst_error **error)
{
	const struct ini_entry *version = ini_find(ini_find_section(file, "snapshot"), "version");

	if (version && strtoul(version->value, NULL, 10) > 1)
		return error_set(error, CST_ERROR_UNSUPPORTED,
				 "%s:%u: the snapshot has version %s, and cstrace reads 1.0",
				 file->path, version->line, version->value);
	return 0;
}

static int read_ini_files(struct snapshot_reader *reader, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, SNAPSHOT_FILE, error);
	cleanup_ini_file struct ini_file snapshot = { 0 };
	cleanup_ini_file struct ini_file trace = { 0 };
	const struct ini_entry *metadata;

	if (path && access(path, F_OK) < 0 && !reader->has_manifest)
		return trace_dump_read(reader, error);
	if (!path || ini_file_read(&snapshot, path, error) < 0 ||
	    capture_note_file(reader->capture, path, false, error) < 0 ||
	    check_version(&snapshot, error) < 0)
		return -1;
	if (!ini_find_section(&snapshot, "device_list"))
		return ini_error(error, &snapshot, 1, "there is no [device_list] section");
	metadata = ini_find(ini_find_section(&snapshot, "trace"), "metadata");
	if (!metadata)
		return ini_error(error, &snapshot, 1,
				 "the snapshot holds no trace: [trace] names no metadata file");
	if (devices_read(reader, &snapshot, error) < 0 ||
	    reader_read_ini(reader, &snapshot, metadata, &trace, error) < 0)
		return -1;
	return buffers_read(reader, &trace, error);
}

static int read_fragment_table(struct snapshot_reader *reader, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, FRAGMENT_TABLE_FILE, error);

	if (!path || capture_note_file(reader->capture, path, false, error) < 0)
		return -1;
	return fragment_table_read(&reader->manifest, path, error);
}

static int read_manifest(struct snapshot_reader *reader, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, MANIFEST_FILE, error);

	if (!path || capture_note_file(reader->capture, path, false, error) < 0)
		return -1;
	reader->has_manifest = access(path, F_OK) == 0;
	if (reader->has_manifest && manifest_read(&reader->manifest, path, error) < 0)
		return -1;
	return reader->manifest.tabled_fragments ? read_fragment_table(reader, error) : 0;
}

int snapshot_read(struct cst_capture *capture, const char *directory,
		  const struct cst_capture_options *options, struct cst_error **error)
{
	__attribute__((cleanup(reader_free))) struct snapshot_reader reader = {
		.capture = capture,
		.options = options,
		.directory = directory,
	};

	if (read_manifest(&reader, error) < 0 || read_ini_files(&reader, error) < 0 ||
	    (reader.has_manifest ? recording_read(&reader, error) : dumps_map(&reader, error)) < 0)
		return -1;
	if (fragments_add(&reader, &reader.manifest, error) < 0)
		return -1;
	return reader.has_manifest ? 0 : itm_syncs_check(capture, error);
}
