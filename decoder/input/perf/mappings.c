/* SPDX-License-Identifier: Apache-2.0 */
/* Executable mappings, and the build IDs of their files. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "decoder/input/code/runtimes.h"
#include "decoder/input/perf/reader.h"

static uint64_t hash_span(struct span span)
{
	return hash_bytes(span.bytes, span.size);
}

static struct span span_of(const char *text)
{
	return (struct span){ (const uint8_t *)text, strlen(text) };
}

/* Zeros are what a recorder writes for a file that has no ID. */
static struct build_id build_id_of(struct span bytes, size_t size)
{
	struct build_id id;

	bytes = span_first(bytes, MIN(size, (size_t)PERF_BUILD_ID_SIZE));
	id = build_id_from_bytes(bytes.bytes, bytes.size);
	return id.text[strspn(id.text, "0")] ? id : (struct build_id){ "" };
}

int perf_take_build_id(struct perf_reader *reader, uint16_t misc, struct span entry,
		       struct cst_error **error)
{
	size_t size = misc & MISC_BUILD_ID_SIZE ? span_u32(entry, 24) & 0xff : PERF_BUILD_ID_SIZE;
	struct build_id id = build_id_of(span_from(entry, 4), size);
	struct span path = span_text(span_from(entry, 28));
	struct hash_entry *known;

	if (!id.text[0] || record_is_of_guest(misc))
		return 0;
	if (reader->build_ids.count >= MAX_MAPPED_FILES)
		return perf_refuse_excess("build IDs", MAX_MAPPED_FILES, error);
	known = hash_map_put(&reader->build_ids, hash_span(path), path.size);
	if (!known || !(known->pointer = known->pointer ?: strdup(id.text)))
		return error_no_memory(error);
	if (strcmp(known->pointer, id.text) != 0)
		*(char *)known->pointer = '\0';
	return 0;
}

static int file_index(struct perf_reader *reader, struct span path, const char *build_id,
		      struct cst_error **error)
{
	struct hash_entry *entry =
		hash_map_put(&reader->file_indexes, hash_span(path), hash_span(span_of(build_id)));
	struct mapped_file *file;

	if (entry && entry->number)
		return (int)entry->number - 1;
	if (reader->files.count >= MAX_MAPPED_FILES)
		return perf_refuse_excess("mapped files", MAX_MAPPED_FILES, error);
	file = entry ? array_push(&reader->files) : NULL;
	if (!file || !(file->path = strndup((const char *)path.bytes, path.size)) ||
	    (build_id[0] && !(file->build_id = strdup(build_id))))
		return error_no_memory(error);
	entry->number = reader->files.count;
	return (int)reader->files.count - 1;
}

/* simpleperf lists a running process's data too, and tells it apart only by its protection. */
static bool maps_code(const struct perf_reader *reader, const struct perf_record *record,
		      uint32_t protection)
{
	if (record->misc & MISC_MMAP_DATA || record_is_of_guest(record->misc))
		return false;
	return record->type == RECORD_MMAP || protection & PROT_EXEC ||
	       (!protection && !reader->is_simpleperf);
}

static void note_inode(struct mapped_file *file, const struct mapping_record *mapping, bool is_new)
{
	uint64_t inode = mapping->inode, device = makedev(mapping->major, mapping->minor);

	file->inode = is_new || (file->inode == inode && file->device == device) ? inode : 0;
	file->device = device;
}

int perf_take_mapping(struct perf_reader *reader, const struct perf_record *record,
		      struct cst_error **error)
{
	const struct mapping_record mapping = perf_parse_mapping(record);
	struct build_id id = build_id_of(mapping.build_id, mapping.build_id.size);
	struct history_event map = mapping.event;
	struct span path = mapping.path;
	size_t known_files = reader->files.count;
	int file;

	if (map.pid < PID_EVERY || !maps_code(reader, record, mapping.protection))
		return 0;
	/* The kernel gives both of its vDSOs one name, and perf lists their build IDs under two. */
	if (reader->is_64bit && map.address <= UINT32_MAX && span_is(path, "[vdso]"))
		path = span_of("[vdso32]");
	file = file_index(reader, path, id.text, error);
	if (file < 0)
		return -1;
	map.image = file;
	note_inode(&reader->files.items[file], &mapping, reader->files.count > known_files);
	return perf_add_event(
		reader, map.pid == PID_EVERY ? &reader->kernel_maps : &reader->capture->history,
		&map, error);
}

int perf_add_image(struct perf_reader *reader, struct image_description description,
		   struct cst_error **error)
{
	struct span path = span_of(description.path);
	const struct hash_entry *known =
		hash_map_find(&reader->build_ids, hash_span(path), path.size);

	if (known && !description.build_id) {
		description.build_id = known->pointer;
		description.has_several_builds = !description.build_id[0];
	}
	return image_set_add(reader->capture->images, &description, error);
}

static bool has_property(const struct cst_capture *capture, const char *name, const char *value)
{
	for (size_t i = 0; i < capture->properties.count; i++)
		if (strcmp(capture->properties.items[i].name, name) == 0)
			return strcmp(capture->properties.items[i].value, value) == 0;
	return false;
}

static bool was_made_here(const struct perf_reader *reader)
{
	struct utsname host;

	return uname(&host) == 0 && has_property(reader->capture, "host", host.nodename) &&
	       has_property(reader->capture, "kernel", host.release);
}

/* With -z or a pipe perf records no build IDs, yet its own machine still has the files. */
static bool is_on_host(const struct perf_reader *reader, const struct mapped_file *file)
{
	struct stat status;

	return file->inode && was_made_here(reader) && stat(file->path, &status) == 0 &&
	       status.st_dev == file->device && status.st_ino == file->inode &&
	       status.st_ctime <= reader->written_at;
}

static int add_file(struct perf_reader *reader, const struct mapped_file *file,
		    struct cst_error **error)
{
	struct image_description wanted = { .path = file->path,
					    .build_id = file->build_id,
					    .is_on_host = is_on_host(reader, file) };

	return perf_add_image(reader, wanted, error);
}

int perf_settle_mappings(struct perf_reader *reader, struct cst_error **error)
{
	/* For each file, one more than the index of its image. */
	cleanup_free int *numbers = calloc(reader->files.count + 1, sizeof(*numbers));

	if (!numbers)
		return error_no_memory(error);
	array_for_each(event, &reader->capture->history) {
		int *number = &numbers[event->image];

		if (event->kind != HISTORY_MAP)
			continue;
		*number =
			*number ?: 1 + add_file(reader, &reader->files.items[event->image], error);
		if (!*number)
			return -1;
		event->image = *number - 1;
	}
	reader->capture->changes.knows_clock =
		!reader->lacks_times && perf_trace_attribute(reader).has_monotonic_clock;
	return runtimes_find_beside(reader->capture, reader->name, was_made_here(reader), error);
}
