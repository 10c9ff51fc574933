/* SPDX-License-Identifier: Apache-2.0 */
/* The memory dumps of a plain snapshot. */
#include <inttypes.h>

#include "common/format/memory-space.h"
#include "common/util/text.h"
#include "decoder/input/snapshot/reader.h"

enum { MAX_DUMPS = 1 << 18, MAX_OVERLAPS = 1 << 26 };

static int add_dump(struct snapshot_reader *reader, struct dump dump, struct cst_error **error)
{
	if (reader->dumps.count >= MAX_DUMPS)
		return error_set(error, CST_ERROR_LIMIT,
				 "%s has more than the limit of %d memory dumps", reader->directory,
				 MAX_DUMPS);
	dump.size = MIN(dump.size, UINT64_MAX - dump.address);
	dump.order = reader->dumps.count;
	if (dump.size && !array_append(&reader->dumps, dump))
		return error_no_memory(error);
	return 0;
}

static int add_elf_segments(struct snapshot_reader *reader, struct dump dump,
			    struct cst_error **error)
{
	history_log segments = { 0 };
	int result = image_set_map_whole(reader->capture->images, dump.image, 0, dump.spaces,
					 &segments, error);

	for (size_t i = 0; result >= 0 && i < segments.count; i++) {
		dump.address = segments.items[i].address;
		dump.size = segments.items[i].size;
		dump.offset = segments.items[i].offset;
		result = add_dump(reader, dump, error);
	}
	array_free(&segments);
	return result;
}

/* A file that is missing is left for --image-dir to find. */
static int add_image(struct snapshot_reader *reader, const char *name, struct cst_error **error)
{
	cleanup_free char *path = reader_path(reader, name, error);
	struct image_description description = { .path = name, .file = path };

	if (!path)
		return -1;
	if (access(path, F_OK) < 0)
		description = (struct image_description){ .path = path };
	return image_set_add(reader->capture->images, &description, error);
}

/* A misspelt offset or length would put the wrong bytes at every address. */
static int check_keys(const struct ini_file *file, const struct ini_section *section,
		      struct cst_error **error)
{
	static const char *const keys[] = { "file", "address", "length", "offset", "space" };

	array_for_each(entry, &section->entries) {
		struct suggestion suggestion = { .typed = entry->key };

		for (size_t i = 0; i < COUNT_OF(keys); i++)
			suggestion_offer(&suggestion, keys[i]);
		if (!suggestion.best || suggestion.distance == 0)
			continue;
		ini_error(error, file, entry->line, "unknown key '%s'", entry->key);
		return error_hint(error, "did you mean '%s'?", suggestion.best);
	}
	return 0;
}

static int read_dump(struct snapshot_reader *reader, const struct ini_file *file,
		     const struct ini_section *section, struct cst_error **error)
{
	const struct ini_entry *name = ini_require(file, section, "file", error);
	const struct ini_entry *address = ini_require(file, section, "address", error);
	const struct ini_entry *space = ini_find(section, "space");
	struct dump dump = { .device = reader->devices.count - 1 };
	const struct cst_image *image;
	uint64_t file_size;
	int index;

	if (!name || !address || ini_number(file, address, &dump.address, error) < 0 ||
	    ini_number(file, ini_find(section, "length"), &dump.size, error) < 0 ||
	    ini_number(file, ini_find(section, "offset"), &dump.offset, error) < 0)
		return -1;
	index = add_image(reader, name->value, error);
	if (index < 0)
		return -1;
	dump.image = index;
	dump.spaces = space ? memory_space_find(space->value) : 0;
	image = image_set_get(reader->capture->images, index);
	if (!cst_image_bytes(image, &file_size)) {
		capture_warn(reader->capture, "the memory dump %s is missing, empty or unreadable",
			     name->value);
		return add_dump(reader, dump, error);
	}
	if (!dump.address && !dump.offset && !dump.size && cst_image_is_elf(image))
		return add_elf_segments(reader, dump, error);
	file_size -= MIN(file_size, dump.offset);
	if (dump.size > file_size || file_size == 0)
		capture_warn(reader->capture, "the memory dump %s is shorter than [%s] says",
			     name->value, section->name);
	dump.size = dump.size ? MIN(dump.size, file_size) : file_size;
	return add_dump(reader, dump, error);
}

int dumps_read(struct snapshot_reader *reader, const struct ini_file *file,
	       struct cst_error **error)
{
	array_for_each(section, &file->sections)
		if (strncasecmp(section->name, "dump", strlen("dump")) == 0 &&
		    (check_keys(file, section, error) < 0 ||
		     read_dump(reader, file, section, error) < 0))
			return -1;
	return 0;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->order, b->order);
}

/* Later mappings replace earlier ones, and the first dump listed is to win. */
static int compare_last_listed_first(const void *left, const void *right)
{
	const struct dump *a = left, *b = right;

	return COMPARE(a->is_private, b->is_private) ?: COMPARE(b->order, a->order);
}

/* @later starts within @earlier. */
static bool dumps_disagree(const struct dump *earlier, const struct dump *later)
{
	if (earlier->spaces && later->spaces && !(earlier->spaces & later->spaces))
		return false;
	return earlier->image != later->image ||
	       earlier->address - earlier->offset != later->address - later->offset;
}

static void note_conflict(struct snapshot_reader *reader, struct dump *a, struct dump *b)
{
	const struct image_set *images = reader->capture->images;
	const struct dump *first = a->order < b->order ? a : b, *second = first == a ? b : a;

	if (a->device != b->device) {
		a->is_private = reader->devices.items[a->device].is_core;
		b->is_private = reader->devices.items[b->device].is_core;
		return;
	}
	capture_warn(reader->capture, "the dumps %s and %s overlap at %#" PRIx64 "; %s is used",
		     cst_image_name(image_set_get(images, first->image)),
		     cst_image_name(image_set_get(images, second->image)), b->address,
		     cst_image_name(image_set_get(images, first->image)));
}

/* Cores share their dumps, as they share memory, except where they contradict each other. */
static int find_conflicts(struct snapshot_reader *reader, struct cst_error **error)
{
	struct dump *end;
	size_t overlaps = 0;

	array_sort(&reader->dumps, compare_addresses);
	array_for_each(dump, &reader->dumps) {
		end = reader->dumps.items + reader->dumps.count;
		for (struct dump *later = dump + 1;
		     later < end && later->address - dump->address < dump->size; later++) {
			if (++overlaps > MAX_OVERLAPS)
				return error_set(
					error, CST_ERROR_LIMIT,
					"the dumps of %s overlap more than the limit of %d "
					"times",
					reader->directory, MAX_OVERLAPS);
			if (dumps_disagree(dump, later))
				note_conflict(reader, dump, later);
		}
	}
	return 0;
}

static int map_dump(struct snapshot_reader *reader, const struct dump *dump, int32_t pid,
		    struct cst_error **error)
{
	struct history_event event = {
		.kind = HISTORY_MAP,
		.pid = pid,
		.tid = TID_UNKNOWN,
		.address = dump->address,
		.size = dump->size,
		.offset = dump->offset,
		.image = dump->image,
		.spaces = dump->spaces,
	};

	if (reader->capture->history.count >= MAX_DUMPS)
		return error_set(error, CST_ERROR_LIMIT,
				 "%s has more than the limit of %d mappings", reader->directory,
				 MAX_DUMPS);
	return array_append(&reader->capture->history, event) ? 0 : error_no_memory(error);
}

static int map_for_its_core(struct snapshot_reader *reader, const struct dump *dump,
			    struct cst_error **error)
{
	array_for_each(device, &reader->devices)
		if (device->core == (int32_t)dump->device &&
		    map_dump(reader, dump, PID_OF_SOURCE(device->source), error) < 0)
			return -1;
	return 0;
}

/* Every core usually repeats the same dumps. This empties all but the first of each. */
static int drop_repeats(struct snapshot_reader *reader, struct cst_error **error)
{
	struct hash_map seen = { 0 };
	int result = 0;

	array_for_each(dump, &reader->dumps) {
		uint64_t place[] = { dump->size, dump->offset, dump->image, dump->spaces };
		struct hash_entry *entry =
			hash_map_put(&seen, dump->address, hash_bytes(place, sizeof(place)));

		if (!entry)
			result = error_no_memory(error);
		else if (!dump->is_private && entry->number++)
			dump->size = 0;
	}
	hash_map_free(&seen);
	return result;
}

int dumps_map(struct snapshot_reader *reader, struct cst_error **error)
{
	if (find_conflicts(reader, error) < 0 || drop_repeats(reader, error) < 0)
		return -1;
	array_sort(&reader->dumps, compare_last_listed_first);
	array_for_each(dump, &reader->dumps)
		if (dump->size && (dump->is_private ? map_for_its_core(reader, dump, error)
						    : map_dump(reader, dump, PID_EVERY, error)) < 0)
			return -1;
	return 0;
}
