/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/source-lines.h"

#include <dwarf.h>

#include "common/util/text.h"
#include "decoder/debuginfo/line-rows.h"

/* DW_AT_GNU_discriminator, which elfutils does not name. */
#define ATTRIBUTE_DISCRIMINATOR 0x2136

struct cst_lines *cst_lines_new(struct cst_error **error)
{
	struct cst_lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		error_no_memory(error);
	return lines;
}

void cst_lines_free(struct cst_lines *lines)
{
	if (!lines)
		return;
	hash_map_for_each(entry, &lines->images)
		debug_info_free(entry->pointer);
	hash_map_for_each(entry, &lines->paths)
		free(entry->pointer);
	hash_map_free(&lines->images);
	hash_map_free(&lines->paths);
	hash_map_free(&lines->joined);
	array_free(&lines->frames);
	array_free(&lines->rows);
	array_free(&lines->scopes);
	free(lines->missing_part);
	free(lines);
}

struct debug_info *source_lines_info(struct cst_lines *lines, const struct cst_image *image)
{
	struct hash_entry *entry = hash_map_find(&lines->images, (uintptr_t)image, 0);

	if (!entry && image && (entry = hash_map_put(&lines->images, (uintptr_t)image, 0))) {
		struct debug_info *info = entry->pointer = debug_info_open(image);

		if (!info || !info->units.count)
			lines->has_met_zstd |= debug_info_is_zstd(image);
		if (info && info->missing_part && !lines->missing_part)
			lines->missing_part = text_format(
				"%s, which describes its functions, is missing or of another "
				"build; "
				"put it back where the compiler wrote it, or beside the debug file",
				info->missing_part);
	}
	return entry ? entry->pointer : NULL;
}

/* By the text alone, since the directories may be another machine's. */
static void simplify(char *path)
{
	char *root = path + (*path == '/'), *out = root;
	size_t depth = 0;

	for (const char *part = root; *part;) {
		size_t length = strcspn(part, "/"), step = length + (part[length] == '/');
		bool is_parent = length == 2 && memcmp(part, "..", 2) == 0;

		if (is_parent && depth) {
			for (depth--, out--; out > root && out[-1] != '/';)
				out--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			out = (char *)memmove(out, part, step) + step;
			depth += !is_parent;
		}
		part += step;
	}
	*out = '\0';
}

const char *source_lines_path(struct cst_lines *lines, const char *directory, const char *file)
{
	bool is_relative = *file != '/' && directory && *directory;
	cleanup_free char *path =
		is_relative ? text_format("%s/%s", directory, file) : strdup(file);

	if (!path)
		return NULL;
	simplify(path);
	for (uint64_t hash = hash_bytes(path, strlen(path)), attempt = 0;; attempt++) {
		struct hash_entry *entry = hash_map_put(&lines->paths, hash, attempt);

		if (!entry)
			return NULL;
		if (!entry->pointer)
			return entry->pointer = TAKE(path);
		if (strcmp(entry->pointer, path) == 0)
			return entry->pointer;
	}
}

const char *source_lines_unit_file(struct cst_lines *lines, const struct debug_unit *unit,
				   Dwarf_Die *root, uint64_t index)
{
	Dwarf_Files *files;
	const char *directory = unit->directory;
	const char *file = dwarf_getsrcfiles(root, &files, NULL) == 0
				   ? dwarf_filesrc(files, index, NULL, NULL)
				   : NULL;
	struct hash_entry *entry =
		file ? hash_map_put(&lines->joined, (uintptr_t)file, (uintptr_t)directory) : NULL;

	if (!entry)
		return NULL;
	/* libdw has already joined the files that lie in a relative compilation directory. */
	if (directory && strncmp(file, directory, strlen(directory)) == 0 &&
	    file[strlen(directory)] == '/')
		directory = NULL;
	if (!entry->pointer)
		entry->pointer = (void *)source_lines_path(lines, directory, file);
	return entry->pointer;
}

static struct debug_unit *find_line(struct cst_lines *lines, const struct cst_image *image,
				    uint64_t offset, struct cst_line *frame)
{
	struct debug_info *info = lines ? source_lines_info(lines, image) : NULL;
	uint64_t address = info ? cst_image_link_address(image, offset) : 0;
	struct debug_unit *unit = info ? debug_info_unit(info, address) : NULL;
	const struct line_row *row = unit ? line_rows_find(info, unit, address) : NULL;

	if (!row)
		return NULL;
	*frame = (struct cst_line){
		.file = source_lines_unit_file(lines, unit, &unit->die, row->file),
		.line = row->line,
		.discriminator = row->discriminator,
	};
	lines->were_found = true;
	return unit;
}

bool cst_lines_were_found(const struct cst_lines *lines)
{
	return lines->were_found;
}

const char *cst_lines_obstacle(const struct cst_lines *lines)
{
	return lines->has_met_zstd
		       ? "its DWARF is compressed with zstd, which needs elfutils 0.189; "
			 "unpack it with 'objcopy --decompress-debug-sections'"
		       : lines->missing_part;
}

bool cst_lines_find(struct cst_lines *lines, const struct cst_image *image, uint64_t offset,
		    struct cst_line *frame)
{
	return find_line(lines, image, offset, frame);
}

struct cst_line source_lines_call_site(struct cst_lines *lines, struct debug_unit *unit,
				       Dwarf_Die *inlined)
{
	return (struct cst_line){
		.file = source_lines_unit_file(lines, unit, &unit->contents,
					       die_number(inlined, DW_AT_call_file)),
		.line = die_number(inlined, DW_AT_call_line),
		.discriminator = die_number(inlined, ATTRIBUTE_DISCRIMINATOR),
	};
}

size_t cst_lines_frames(struct cst_lines *lines, const struct cst_image *image, uint64_t offset,
			const struct cst_line **frames)
{
	struct cst_line frame;
	struct debug_unit *unit = find_line(lines, image, offset, &frame);
	uint32_t index;

	if (!unit)
		return 0;
	lines->frames.count = 0;
	index = debug_unit_scope(unit, cst_image_link_address(image, offset));
	do {
		struct debug_scope *scope = index == NO_SPAN ? NULL : &unit->scopes.items[index];

		if (scope) {
			frame.function = die_function_name(&scope->die);
			frame.function_line = die_number(&scope->die, DW_AT_decl_line);
			index = scope->caller;
		}
		if (!array_append(&lines->frames, frame))
			return 0;
		if (index != NO_SPAN)
			frame = source_lines_call_site(lines, unit, &scope->die);
	} while (index != NO_SPAN);
	*frames = lines->frames.items;
	return lines->frames.count;
}
