/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/target-binary.h"

#include <elf.h>
#include <string.h>

#include <cstrace/image.h>
#include <cstrace/process.h>

#include "common/util/text.h"
#include "decoder/analysis/registry.h"

#define LISTED_IMAGES 8

int target_binary_name(struct target_binary *target, const char *path, struct cst_error **error)
{
	target->named = cst_image_open(path, error);
	if (!target->named)
		return -1;
	if (cst_image_is_elf(target->named))
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT, "%s is not an ELF file", path);
	return error_hint(error, "name the program or library that ran");
}

void target_binary_release(struct target_binary *target)
{
	cst_image_close(TAKE(target->named));
}

/* Stripping a file changes its ELF header, and nothing else that is loaded. */
static bool loads_same_bytes(const struct cst_image *a, const struct cst_image *b)
{
	size_t count, b_count;
	uint64_t size;
	const struct cst_segment *at = cst_image_segments(a, &count),
				 *other = cst_image_segments(b, &b_count);
	const uint8_t *a_bytes = cst_image_bytes(a, &size), *b_bytes = cst_image_bytes(b, &size);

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

	return wanted && id ? cst_build_id_matches(id, wanted)
			    : loads_same_bytes(target->named, image);
}

static bool is_program(const struct cst_image *image)
{
	const char *name = cst_image_name(image), *suffix = strstr(name, ".so");
	uint64_t entry;

	/* The C library and the dynamic linker have entry points too. */
	return name[0] != '[' && cst_image_entry(image, &entry) &&
	       (cst_image_is_fixed(image) || !suffix || (suffix[3] && suffix[3] != '.'));
}

/* These two give an index in the registry, or -1. */
static int find_program(const struct cst_registry *registry, const struct cst_capture *capture)
{
	const struct cst_image *command = cst_capture_program(capture);
	size_t programs = 0, images = 0;
	int program = -1;

	registry_for_each(entry, index, registry) {
		if (entry->first_capture != cst_registry_get(registry, 0)->first_capture)
			break;
		if (entry->image == command && is_program(command))
			return (int)index;
		images++;
		if (is_program(entry->image)) {
			program = (int)index;
			programs++;
		}
	}
	if (cst_capture_is_filtered(capture) && images == 1)
		return 0;
	/* Another program is no stand-in for one whose file is missing. */
	return programs == 1 && (!command || cst_image_file(command)) ? program : -1;
}

static int find_named(const struct target_binary *target, const struct cst_registry *registry)
{
	registry_for_each(entry, index, registry)
		if (target_binary_is(target, entry->image))
			return (int)index;
	return -1;
}

static int hint_at_images(const struct cst_registry *registry, struct cst_error **error)
{
	cleanup_free char *names = strdup("");

	for (size_t i = 0; names && i <= LISTED_IMAGES && cst_registry_get(registry, i); i++) {
		cleanup_free char *earlier = names;

		names = text_format("%s%s%s", earlier, i ? ", " : "",
				    i < LISTED_IMAGES
					    ? cst_image_name(cst_registry_get(registry, i)->image)
					    : "...");
	}
	return error_hint(error, "give --binary the file of one that ran: %s", names ?: "");
}

static int explain_absence(const struct target_binary *target, const struct cst_registry *registry,
			   struct cst_error **error)
{
	const struct cst_image *named = target->named;

	registry_for_each(entry, index, registry) {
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

int target_binary_choose(struct target_binary *target, const struct cst_registry *registry,
			 const struct cst_capture *capture, struct cst_error **error)
{
	int index = target->named ? find_named(target, registry) : find_program(registry, capture);

	if (index < 0 && target->named)
		return explain_absence(target, registry, error);
	if (index < 0) {
		error_set(error, CST_ERROR_EMPTY,
			  "the trace shows no single program to write about");
		return hint_at_images(registry, error);
	}
	target->image = cst_registry_get(registry, index)->image;
	target->index = index;
	return 0;
}
