/* SPDX-License-Identifier: Apache-2.0 */
/* Turns images, and the options that place them, into mappings. */
#include <fcntl.h>

#include "common/util/file.h"
#include "decoder/image/image-private.h"
#include "decoder/image/kernel.h"
#include "decoder/image/maps.h"

enum { MAX_MAPS_BYTES = 64 << 20 };

static int map_segment(history_log *history, uint32_t index, struct cst_segment segment,
		       uint8_t spaces, struct cst_error **error)
{
	struct history_event event = { .kind = HISTORY_MAP,
				       .pid = PID_EVERY,
				       .tid = TID_UNKNOWN,
				       .address = segment.address,
				       .size = segment.size,
				       .offset = segment.offset,
				       .image = index,
				       .spaces = spaces };

	return array_append(history, event) ? 0 : error_no_memory(error);
}

int image_set_map_whole(struct image_set *set, uint32_t index, uint64_t address, uint8_t spaces,
			history_log *history, struct cst_error **error)
{
	const struct cst_image *image = image_set_get(set, index);
	const struct elf_file *file = image_file(image);
	size_t before = history->count, count;
	const struct cst_segment *segments = cst_image_segments(image, &count);

	if (!file)
		return error_set(error, CST_ERROR_NOT_FOUND, "%s: %s", cst_image_path(image),
				 cst_image_problem(image));
	if (!file->elf)
		return map_segment(history, index,
				   (struct cst_segment){ address, 0, file->size, true }, spaces,
				   error);
	for (size_t i = 0; i < count; i++) {
		struct cst_segment moved = segments[i];

		moved.address += address;
		if (moved.is_executable && map_segment(history, index, moved, spaces, error) < 0)
			return -1;
	}
	if (history->count > before && !elf_file_is_debug_only(file))
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT, "%s holds no executable segment", file->path);
	return error_hint(error, "give the linked program, not an object file or a debug file");
}

static int map_maps_line(struct image_set *set, const struct maps_line *line, history_log *history,
			 struct cst_error **error)
{
	struct image_description description = { .path = line->path[0] ? line->path : "//anon" };
	struct cst_segment segment = { line->start, line->offset, line->end - line->start, true };
	int index = image_set_add(set, &description, error);

	return index < 0 ? -1 : map_segment(history, index, segment, 0, error);
}

/* A terminal pads the lines that are copied from it, and no program's name ends in a space. */
static char *trim(char *line)
{
	size_t length = strlen(line);

	while (length && strchr(" \t\r", line[length - 1]))
		line[--length] = '\0';
	return line + strspn(line, " \t\r");
}

static int map_maps_file(struct image_set *set, history_log *history, struct cst_error **error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *path = set->search.maps;
	cleanup_free char *text = file_read_text(AT_FDCWD, path, MAX_MAPS_BYTES, NULL, error);
	size_t before = history->count;
	char *rest = text;

	if (!text)
		return -1;
	if (strncmp(rest, byte_order_mark, strlen(byte_order_mark)) == 0)
		rest += strlen(byte_order_mark);
	for (size_t number = 1; rest; number++) {
		char *line = strsep(&rest, "\n");
		struct maps_line parsed;

		line = trim(line);
		if (!line[0] || line[0] == '#')
			continue;
		if (!maps_parse_line(line, &parsed)) {
			error_set(error, CST_ERROR_BAD_INPUT, "%s:%zu: this is not a mapping", path,
				  number);
			return error_hint(error, "give a copy of /proc/PID/maps");
		}
		if (parsed.is_executable && map_maps_line(set, &parsed, history, error) < 0)
			return -1;
	}
	if (history->count == before)
		return error_set(error, CST_ERROR_BAD_INPUT, "%s lists no executable mapping",
				 path);
	return 0;
}

/* Whether the capture says where this file was, or has code for which it is a debug file. */
static bool stands_in(const struct image_set *set, size_t recorded, const struct given_image *given)
{
	for (size_t i = 0; !given->has_address && i < recorded; i++) {
		const struct cst_image *image = set->images.items[i];
		struct image_description wanted = image->description;

		if (wanted.file && !wanted.build_id && given->build_id.text[0])
			wanted.build_id = cst_image_build_id(image);
		if (given_image_stands_for(given, &wanted))
			return true;
	}
	return false;
}

static bool is_debug_file_of_another(struct image_set *set, const struct given_image *given)
{
	CLEANUP(elf_file_free) struct elf_file *file = elf_file_open(given->path, NULL);

	array_for_each(other, &set->search.given)
		if (other != given &&
		    cst_build_id_matches(other->build_id.text, given->build_id.text))
			return file && elf_file_is_debug_only(file);
	return false;
}

static int map_file(struct image_set *set, const char *path, uint64_t address, history_log *history,
		    struct cst_error **error)
{
	int index = image_set_add_file(set, path, error);

	return index < 0 ? -1 : image_set_map_whole(set, index, address, 0, history, error);
}

int image_set_map_options(struct image_set *set, history_log *history, struct cst_error **error)
{
	size_t recorded;

	if (set->search.maps && map_maps_file(set, history, error) < 0)
		return error_prefix(error, "--maps");
	recorded = set->images.count;
	if (image_set_map_vmlinux(set, history, error) < 0)
		return error_prefix(error, "--vmlinux");
	array_for_each(given, &set->search.given) {
		uint64_t address = given->has_address ? given->address : 0;

		if (!stands_in(set, recorded, given) && !is_debug_file_of_another(set, given) &&
		    map_file(set, given->path, address, history, error) < 0)
			return error_prefix(error, "--image");
	}
	return history_sort(history, error);
}
