/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/image-registry.h"

#include "decoder/image/image.h"

static bool has_same_bytes(const struct cst_image *a, const struct cst_image *b)
{
	uint64_t a_size, b_size;
	const uint8_t *a_bytes = image_bytes(a, &a_size), *b_bytes = image_bytes(b, &b_size);

	return a_bytes && b_bytes && a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

static bool is_same_build(const struct cst_image *a, const struct cst_image *b)
{
	const char *a_id = cst_image_build_id(a), *b_id = cst_image_build_id(b);

	/* A kernel's ELF file and a dump of its text share a build ID, and no offsets. */
	if (a_id && b_id && image_is_elf(a) && image_is_elf(b))
		return strcasecmp(a_id, b_id) == 0;
	return has_same_bytes(a, b);
}

void image_registry_end_capture(struct image_registry *registry)
{
	hash_map_free(&registry->indexes);
	registry->capture = NULL;
}

void image_registry_start_capture(struct image_registry *registry,
				  const struct cst_capture *capture)
{
	image_registry_end_capture(registry);
	registry->capture = capture;
	registry->capture_count++;
	registry->needs_capture = false;
}

bool image_registry_ran_in(const struct registered_image *entry, size_t capture)
{
	for (size_t i = entry->captures.count; i-- && entry->captures.items[i] >= capture;)
		if (entry->captures.items[i] == capture)
			return true;
	return false;
}

static struct registered_image *find_or_add(struct image_registry *registry,
					    const struct cst_image *image)
{
	struct registered_image added = { .image = image, .unwind_index.image = image };

	array_for_each(entry, &registry->images) {
		if (is_same_build(entry->image, image))
			return entry;
		if (!added.namesake && entry->captures.count &&
		    !image_registry_ran_in(entry, registry->capture_count - 1) &&
		    strcmp(cst_image_name(entry->image), cst_image_name(image)) == 0)
			added.namesake = entry->image;
	}
	registry->needs_capture = true;
	if (!array_append(&registry->images, added))
		return NULL;
	return &registry->images.items[registry->images.count - 1];
}

static bool note_capture(struct image_registry *registry, struct registered_image *entry,
			 const struct cst_image *image)
{
	size_t capture = registry->capture_count - 1;

	if (!image_registry_ran_in(entry, capture) && !array_append(&entry->captures, capture))
		return false;
	entry->is_whole |= !cst_capture_is_filtered(registry->capture);
	if (entry->is_whole)
		return true;
	registry->needs_capture = true;
	return array_append(&entry->filtered, (struct filtered_image){ registry->capture, image });
}

int image_registry_add(struct image_registry *registry, const struct cst_image *image,
		       struct cst_error **error)
{
	struct hash_entry *known = hash_map_find(&registry->indexes, (uintptr_t)image, 0);
	struct registered_image *entry;

	if (known)
		return (int)known->number;
	entry = find_or_add(registry, image);
	if (!entry || (registry->capture && !note_capture(registry, entry, image)))
		return error_no_memory(error);
	known = hash_map_put(&registry->indexes, (uintptr_t)image, 0);
	if (!known)
		return error_no_memory(error);
	known->number = entry - registry->images.items;
	return (int)known->number;
}

bool image_registry_covers(const struct image_registry *registry, uint32_t index, uint64_t offset)
{
	const struct registered_image *entry = &registry->images.items[index];

	if (entry->is_whole)
		return true;
	array_for_each(part, &entry->filtered)
		if (cst_capture_covers(part->capture, part->image, offset))
			return true;
	return false;
}

void image_registry_release(struct image_registry *registry)
{
	array_for_each(entry, &registry->images) {
		unwind_index_release(&entry->unwind_index);
		array_free(&entry->captures);
		array_free(&entry->filtered);
	}
	array_free(&registry->images);
	hash_map_free(&registry->indexes);
}
