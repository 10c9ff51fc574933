/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/target-binary.h"

#include <elf.h>

#include "decoder/image/build-id.h"
#include "decoder/input/capture.h"
#include "decoder/output/writer.h"

#define LISTED_IMAGES 8

int target_binary_name(struct target_binary *target, const char *path, struct cst_error **error)
{
	target->files = image_set_new(NULL, error);
	target->named = target->files ? image_set_open(target->files, path, error) : NULL;
	if (!target->named)
		return -1;
	if (image_is_elf(target->named))
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT, "%s is not an ELF file", path);
	return error_hint(error, "name the program or library that ran");
}

void target_binary_release(struct target_binary *target)
{
	image_set_free(TAKE(target->files));
}

/* Stripping a file changes its ELF header, and nothing else that is loaded. */
static bool loads_same_bytes(const struct cst_image *a, const struct cst_image *b)
{
	size_t count, b_count;
	uint64_t size;
	const struct segment *at = image_segments(a, &count), *other = image_segments(b, &b_count);
	const uint8_t *a_bytes = image_bytes(a, &size), *b_bytes = image_bytes(b, &size);

	if (!count || count != b_count)
		return false;
	for (; count; count--, at++, other++) {
		uint64_t header = at->offset ? 0 : MIN(at->size, sizeof(Elf64_Ehdr));

		if (at->address != other->address || at->size != other->size ||
		    memcmp(a_bytes + at->offset + header, b_bytes + other->offset + header,
			   at->size - header) != 0)
			return false;
	}
	return true;
}

bool target_binary_is(const struct target_binary *target, const struct cst_image *image)
{
	const char *wanted = cst_image_build_id(target->named), *id = cst_image_build_id(image);

	return wanted && id ? build_id_matches(id, wanted) : loads_same_bytes(target->named, image);
}

static bool is_program(const struct cst_image *image)
{
	const char *name = cst_image_name(image), *suffix = strstr(name, ".so");
	uint64_t entry;

	/* The C library and the dynamic linker have entry points too. */
	return name[0] != '[' && image_entry(image, &entry) &&
	       (image_is_fixed(image) || !suffix || (suffix[3] && suffix[3] != '.'));
}

/* What the traced command last became: an exec maps the program before anything else. */
static const struct cst_image *command_image(const struct cst_capture *capture)
{
	const struct cst_image *image = NULL;

	array_for_each(event, &capture->history) {
		if (!capture->main_pid || event->pid != capture->main_pid)
			continue;
		if (event->kind == HISTORY_EXEC)
			image = NULL;
		else if (event->kind == HISTORY_MAP && !image)
			image = cst_capture_image(capture, event->image);
	}
	return image;
}

static const struct registered_image *find_program(const struct image_registry *registry,
						   const struct cst_capture *capture)
{
	const struct cst_image *command = command_image(capture);
	const struct registered_image *program = NULL, *last = NULL;
	size_t programs = 0, images = 0;

	array_for_each(entry, &registry->images) {
		if (entry->captures.items[0] != registry->images.items[0].captures.items[0])
			break;
		if (entry->image == command && is_program(command))
			return entry;
		last = entry;
		images++;
		if (is_program(entry->image)) {
			program = entry;
			programs++;
		}
	}
	if (cst_capture_is_filtered(capture) && images == 1)
		return last;
	/* Another program is no stand-in for one whose file is missing. */
	return programs == 1 && (!command || cst_image_file(command)) ? program : NULL;
}

static int hint_at_images(const struct image_registry *registry, struct cst_error **error)
{
	cleanup_writer struct writer names = { 0 };
	cleanup_free char *text = NULL;

	if (writer_init_memory(&names, error) < 0)
		return -1;
	for (size_t i = 0; i < MIN(registry->images.count, LISTED_IMAGES); i++)
		writer_format(&names, "%s%s", i ? ", " : "",
			      cst_image_name(registry->images.items[i].image));
	text = writer_copy(&names);
	return error_hint(error, "give --binary the file of one that ran: %s%s", text ?: "",
			  registry->images.count > LISTED_IMAGES ? ", ..." : "");
}

static int explain_absence(const struct target_binary *target,
			   const struct image_registry *registry, struct cst_error **error)
{
	const struct cst_image *named = target->named;

	array_for_each(entry, &registry->images) {
		if (strcmp(cst_image_name(entry->image), cst_image_name(named)) != 0)
			continue;
		error_set(error, CST_ERROR_EMPTY, "another build of %s ran (build ID %s, not %s)",
			  cst_image_path(named), cst_image_build_id(entry->image) ?: "unknown",
			  cst_image_build_id(named) ?: "unknown");
		return error_hint(error, "give --binary the build that ran, or trace this one");
	}
	error_set(error, CST_ERROR_EMPTY, "the trace has no instruction of %s",
		  cst_image_path(named));
	return hint_at_images(registry, error);
}

static const struct registered_image *find_named(const struct target_binary *target,
						 const struct image_registry *registry)
{
	array_for_each(entry, &registry->images)
		if (target_binary_is(target, entry->image))
			return entry;
	return NULL;
}

int target_binary_choose(struct target_binary *target, const struct image_registry *registry,
			 const struct cst_capture *capture, struct cst_error **error)
{
	const struct registered_image *entry =
		target->named ? find_named(target, registry) : find_program(registry, capture);

	if (!entry && target->named)
		return explain_absence(target, registry, error);
	if (!entry) {
		error_set(error, CST_ERROR_EMPTY,
			  "the trace shows no single program to write about");
		return hint_at_images(registry, error);
	}
	target->image = entry->image;
	target->index = entry - registry->images.items;
	return 0;
}
