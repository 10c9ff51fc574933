/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/debuginfo/source-lines.h"

#ifdef HAVE_ANALYSIS
#include <dwarf.h>

#include "common/util/hash-map.h"
#include "common/util/text.h"
#include "decoder/debuginfo/line-rows.h"

/* DW_AT_GNU_discriminator, which elfutils does not name. */
#define ATTRIBUTE_DISCRIMINATOR 0x2136

struct source_lines {
	struct hash_map images; /* to a debug_info, or to NULL */
	struct hash_map paths; /* by the hash of each, so that equal paths are one string */
	struct hash_map joined; /* to one of those, by the addresses of libdw's two strings */
	ARRAY(struct source_frame) frames;
	bool were_found, has_met_zstd;
};

struct source_lines *source_lines_new(struct cst_error **error)
{
	struct source_lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		error_no_memory(error);
	return lines;
}

void source_lines_free(struct source_lines *lines)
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
	free(lines);
}

struct debug_info *source_lines_info(struct source_lines *lines, const struct cst_image *image)
{
	struct hash_entry *entry = hash_map_find(&lines->images, (uintptr_t)image, 0);

	if (!entry && image && (entry = hash_map_put(&lines->images, (uintptr_t)image, 0))) {
		struct debug_info *info = entry->pointer = debug_info_open(image);

		if (!info || !info->units.count)
			lines->has_met_zstd |= debug_info_is_zstd(image);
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

const char *source_lines_path(struct source_lines *lines, const char *directory, const char *file)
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

const char *source_lines_unit_file(struct source_lines *lines, const struct debug_unit *unit,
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

static struct debug_unit *find_line(struct source_lines *lines, const struct cst_image *image,
				    uint64_t offset, struct source_frame *frame)
{
	struct debug_info *info = lines ? source_lines_info(lines, image) : NULL;
	uint64_t address = info ? cst_image_link_address(image, offset) : 0;
	struct debug_unit *unit = info ? debug_info_unit(info, address) : NULL;
	const struct line_row *row = unit ? line_rows_find(info, unit, address) : NULL;

	if (!row)
		return NULL;
	*frame = (struct source_frame){
		.file = source_lines_unit_file(lines, unit, &unit->die, row->file),
		.line = row->line,
		.discriminator = row->discriminator,
	};
	lines->were_found = true;
	return unit;
}

bool source_lines_were_found(const struct source_lines *lines)
{
	return lines->were_found;
}

const char *source_lines_obstacle(const struct source_lines *lines)
{
	return lines->has_met_zstd
		       ? "its DWARF is compressed with zstd, which needs elfutils 0.189; "
			 "unpack it with 'objcopy --decompress-debug-sections'"
		       : NULL;
}

bool source_lines_find(struct source_lines *lines, const struct cst_image *image, uint64_t offset,
		       struct source_frame *frame)
{
	return find_line(lines, image, offset, frame);
}

struct source_frame source_lines_call_site(struct source_lines *lines, struct debug_unit *unit,
					   Dwarf_Die *inlined)
{
	return (struct source_frame){
		.file = source_lines_unit_file(lines, unit, &unit->contents,
					       die_number(inlined, DW_AT_call_file)),
		.line = die_number(inlined, DW_AT_call_line),
		.discriminator = die_number(inlined, ATTRIBUTE_DISCRIMINATOR),
	};
}

size_t source_lines_frames(struct source_lines *lines, const struct cst_image *image,
			   uint64_t offset, const struct source_frame **frames)
{
	struct source_frame frame;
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
#else
struct source_lines *source_lines_new(struct cst_error **error)
{
	error_set(error, CST_ERROR_UNSUPPORTED, "this build cannot read source lines");
	error_hint(error, "use a build that was configured without --disable-analysis");
	return NULL;
}

void source_lines_free(UNUSED struct source_lines *lines)
{
}

bool source_lines_were_found(UNUSED const struct source_lines *lines)
{
	return false;
}

const char *source_lines_obstacle(UNUSED const struct source_lines *lines)
{
	return NULL;
}

bool source_lines_find(UNUSED struct source_lines *lines, UNUSED const struct cst_image *image,
		       UNUSED uint64_t offset, UNUSED struct source_frame *frame)
{
	return false;
}

size_t source_lines_frames(UNUSED struct source_lines *lines, UNUSED const struct cst_image *image,
			   UNUSED uint64_t offset, UNUSED const struct source_frame **frames)
{
	return 0;
}
#endif
