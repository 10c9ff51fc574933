/* SPDX-License-Identifier: Apache-2.0 */
/* The trace metadata file: buffers, and which source belongs to which core and buffer. */
#include <fcntl.h>

#include "common/util/file.h"
#include "decoder/frame/deframer.h"
#include "decoder/input/snapshot/reader.h"

int buffers_read_framing(const struct ini_file *file, const struct ini_entry *format,
			 struct cst_error **error)
{
	if (!format || strcasecmp(format->value, "coresight") == 0)
		return CST_FRAMING_MEMORY;
	if (strcasecmp(format->value, "source_data") == 0)
		return CST_FRAMING_NONE;
	if (strcasecmp(format->value, "dstream_coresight") == 0)
		return CST_FRAMING_DSTREAM;
	ini_error(error, file, format->line, "the buffer format '%s' is unknown", format->value);
	return error_hint(error, "use coresight, source_data or dstream_coresight");
}

static int open_trace_file(struct snapshot_reader *reader, const char *name,
			   struct buffer_files *files, struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;
	cleanup_free char *path = reader_path(reader, name, error);
	struct extent extent = { 0 };

	if (!path)
		return -1;
	extent.fd = file_open_regular(AT_FDCWD, path, &extent.size, error);
	if (extent.fd < 0 || capture_keep_descriptor(capture, extent.fd, error) < 0 ||
	    capture_note_file(capture, path, true, error) < 0)
		return -1;
	files->size += extent.size;
	return array_append(&files->extents, extent) ? 0 : error_no_memory(error);
}

int buffers_open_files(struct snapshot_reader *reader, const struct ini_file *file,
		       const struct ini_entry *names, struct cst_error **missing,
		       struct cst_error **error)
{
	struct buffer_files *files = array_push(&reader->buffers);
	cleanup_free char *copy = strdup(names->value);
	struct cst_error *failure = NULL;
	char *list = copy, *name;

	if (!files || !copy)
		return error_no_memory(error);
	if (reader->options->trace_file)
		return 0;
	while ((name = ini_next_item(&list))) {
		if (open_trace_file(reader, name, files, &failure) == 0)
			continue;
		error_prefix(&failure, "%s:%u", file->path, names->line);
		if (cst_error_errno(failure) != ENOENT)
			return error_move(error, &failure);
		capture_warn(reader->capture, "%s", cst_error_message(failure));
		error_move(missing, &failure);
		files->is_incomplete = true;
		break;
	}
	return 0;
}

static int read_buffer(struct snapshot_reader *reader, const struct ini_file *file,
		       const struct ini_section *section, struct cst_error **missing,
		       struct cst_error **error)
{
	const struct ini_entry *files = ini_require(file, section, "file", error);
	const struct ini_entry *named = ini_find(section, "name");
	const char *name = named ? named->value : section->name;
	int framing = buffers_read_framing(file, ini_find(section, "format"), error);
	int index;

	if (!files || framing < 0)
		return -1;
	index = capture_add_buffer(reader->capture, name, framing, error);
	if (index < 0)
		return -1;
	if (reader_add_name(reader, NAME_BUFFER, name, index, error))
		return ini_error(error, file, section->line, "a second buffer is named %s", name);
	return buffers_open_files(reader, file, files, missing, error);
}

/* Sets @is_listed for each section that [trace_buffers] names. */
static int mark_buffer_sections(const struct ini_file *file, bool *is_listed,
				struct cst_error **error)
{
	const struct ini_entry *names =
		ini_find(ini_find_section(file, "trace_buffers"), "buffers");
	cleanup_free char *copy = strdup(names ? names->value : "");
	char *list = copy, *name;
	size_t count = 0;

	if (!copy)
		return error_no_memory(error);
	while (names && (name = ini_next_item(&list))) {
		const struct ini_section *section = ini_find_section(file, name);

		if (!section)
			return ini_error(error, file, names->line, "there is no section [%s]",
					 name);
		if (++count > MAX_BUFFERS)
			return error_set(error, CST_ERROR_LIMIT,
					 "%s:%u: more than the limit of %d buffers", file->path,
					 names->line, MAX_BUFFERS);
		is_listed[section - file->sections.items] = true;
	}
	return count ? 0
		     : ini_error(error, file, names ? names->line : 1,
				 "[trace_buffers] lists no buffers");
}

/* In the order of their sections, which is the order in which OpenCSD decodes them. */
static int read_buffer_list(struct snapshot_reader *reader, const struct ini_file *file,
			    struct cst_error **error)
{
	cleanup_free bool *is_listed = calloc(file->sections.count + 1, sizeof(*is_listed));
	cleanup_error struct cst_error *missing = NULL;

	if (!is_listed)
		return error_no_memory(error);
	if (mark_buffer_sections(file, is_listed, error) < 0)
		return -1;
	for (size_t i = 0; i < file->sections.count; i++)
		if (is_listed[i] &&
		    read_buffer(reader, file, &file->sections.items[i], &missing, error) < 0)
			return -1;
	return missing && reader->capture->descriptors.count == 0 ? error_move(error, &missing) : 0;
}

/* @name can be "@" and a location. Snapshots that were cut down name devices that are gone. */
static struct snapshot_device *find_device(struct snapshot_reader *reader, const char *name)
{
	int index = name[0] == '@' ? reader_find_name(reader, NAME_LOCATION, name + 1)
				   : reader_find_name(reader, NAME_DEVICE, name);

	return index < 0 ? NULL : &reader->devices.items[index];
}

static void tie_to_core(struct snapshot_reader *reader, struct snapshot_device *source,
			const struct snapshot_device *core)
{
	struct cst_source *public = &reader->capture->sources.items[source->source].public;

	source->core = core - reader->devices.items;
	public->cpu = core->cpu;
	public->unit.profile = core->profile;
}

static void read_core_sources(struct snapshot_reader *reader, const struct ini_file *file)
{
	ini_for_each(entry, file, "core_trace_sources") {
		const struct snapshot_device *core = find_device(reader, entry->key);
		struct snapshot_device *source = find_device(reader, entry->value);

		if (core && core->is_core && source && source->source >= 0)
			tie_to_core(reader, source, core);
	}
}

/* No two sources can own the same bytes. */
int buffers_route(struct snapshot_reader *reader, uint32_t index, uint16_t source,
		  struct cst_error **error)
{
	struct cst_capture *capture = reader->capture;
	const struct buffer *buffer = &capture->buffers.items[index];
	const struct cst_source *new = &capture->sources.items[source].public;
	bool has_ids = buffer->framing != CST_FRAMING_NONE;

	/* A unit that was never programmed has ID 0, which in frames marks padding. */
	if (has_ids && (new->trace_id == 0 || new->trace_id > LAST_TRACE_ID))
		return 0;
	array_for_each(routed, &buffer->sources) {
		const struct cst_source *old = &capture->sources.items[*routed].public;

		if (old == new || (has_ids && old->trace_id != new->trace_id))
			continue;
		capture_warn(capture, "%s and %s share %s %s, so all of it is read as %s",
			     old->name, new->name,
			     has_ids ? "a trace ID in" : "the unformatted buffer", buffer->name,
			     old->name);
		return 0;
	}
	return capture_route(capture, index, source, error) < 0 ? -1 : 0;
}

static int read_source_buffers(struct snapshot_reader *reader, const struct ini_file *file,
			       struct ini_entry *entry, struct cst_error **error)
{
	char *stream = strcasestr(entry->key, "(stream"), *key = entry->key, *list = entry->value;
	const struct snapshot_device *source;
	char *name;

	if (stream)
		*stream++ = '\0';
	source = find_device(reader, ini_next_item(&key) ?: "");
	if (!source || source->source < 0)
		return 0;
	/* An ETMv4's second stream is its data trace. */
	if (stream && strpbrk(stream, "123456789")) {
		capture_warn(reader->capture, "the data trace of %s is not decoded", source->name);
		return 0;
	}
	while ((name = ini_next_item(&list))) {
		int buffer = reader_find_name(reader, NAME_BUFFER, name);

		if (buffer < 0)
			capture_warn(reader->capture, "%s:%u: no listed buffer is named %s",
				     file->path, entry->line, name);
		else if (buffers_route(reader, buffer, source->source, error) < 0)
			return -1;
	}
	return 0;
}

static int read_routes(struct snapshot_reader *reader, const struct ini_file *file,
		       struct cst_error **error)
{
	if (ini_find_section(file, "source_buffers")) {
		ini_for_each(entry, file, "source_buffers")
			if (read_source_buffers(reader, file, entry, error) < 0)
				return -1;
		return 0;
	}
	if (reader->buffers.count > 1 && reader->capture->sources.count > 1)
		return ini_error(error, file, 1,
				 "there are several buffers, and no [source_buffers] section");
	for (size_t buffer = 0; buffer < reader->buffers.count; buffer++)
		for (size_t source = 0; source < reader->capture->sources.count; source++)
			if (buffers_route(reader, buffer, source, error) < 0)
				return -1;
	return 0;
}

int buffers_read(struct snapshot_reader *reader, const struct ini_file *file,
		 struct cst_error **error)
{
	read_core_sources(reader, file);
	if (read_buffer_list(reader, file, error) < 0 || read_routes(reader, file, error) < 0)
		return -1;
	array_for_each(buffer, &reader->capture->buffers)
		if (buffer->sources.count == 0)
			capture_warn(
				reader->capture,
				"%s: the buffer %s is not decoded, as [source_buffers] gives it "
				"no listed source with a usable trace ID",
				file->path, buffer->name);
	return 0;
}
