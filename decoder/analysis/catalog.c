/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/catalog.h"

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

void catalog_end_capture(struct catalog *catalog)
{
	hash_map_free(&catalog->indexes);
	catalog->capture = NULL;
}

void catalog_start_capture(struct catalog *catalog, const struct cst_capture *capture)
{
	catalog_end_capture(catalog);
	catalog->capture = capture;
	catalog->capture_count++;
	catalog->needs_capture = false;
}

bool catalog_ran_in(const struct catalog_image *entry, size_t capture)
{
	for (size_t i = entry->captures.count; i-- && entry->captures.items[i] >= capture;)
		if (entry->captures.items[i] == capture)
			return true;
	return false;
}

static struct catalog_image *find_or_add(struct catalog *catalog, const struct cst_image *image)
{
	struct catalog_image added = { .image = image, .unwind_index.image = image };

	array_for_each(entry, &catalog->images) {
		if (is_same_build(entry->image, image))
			return entry;
		if (!added.namesake && entry->captures.count &&
		    !catalog_ran_in(entry, catalog->capture_count - 1) &&
		    strcmp(cst_image_name(entry->image), cst_image_name(image)) == 0)
			added.namesake = entry->image;
	}
	catalog->needs_capture = true;
	if (!array_append(&catalog->images, added))
		return NULL;
	return &catalog->images.items[catalog->images.count - 1];
}

static bool note_capture(struct catalog *catalog, struct catalog_image *entry,
			 const struct cst_image *image)
{
	size_t capture = catalog->capture_count - 1;

	if (!catalog_ran_in(entry, capture) && !array_append(&entry->captures, capture))
		return false;
	entry->is_whole |= !cst_capture_is_filtered(catalog->capture);
	if (entry->is_whole)
		return true;
	catalog->needs_capture = true;
	return array_append(&entry->filtered, (struct filtered_image){ catalog->capture, image });
}

int catalog_add(struct catalog *catalog, const struct cst_image *image, struct cst_error **error)
{
	struct hash_entry *known = hash_map_find(&catalog->indexes, (uintptr_t)image, 0);
	struct catalog_image *entry;

	if (known)
		return (int)known->number;
	entry = find_or_add(catalog, image);
	if (!entry || (catalog->capture && !note_capture(catalog, entry, image)))
		return error_no_memory(error);
	known = hash_map_put(&catalog->indexes, (uintptr_t)image, 0);
	if (!known)
		return error_no_memory(error);
	known->number = entry - catalog->images.items;
	return (int)known->number;
}

bool catalog_covers(const struct catalog *catalog, uint32_t index, uint64_t offset)
{
	const struct catalog_image *entry = &catalog->images.items[index];

	if (entry->is_whole)
		return true;
	array_for_each(part, &entry->filtered)
		if (cst_capture_covers(part->capture, part->image, offset))
			return true;
	return false;
}

void catalog_release(struct catalog *catalog)
{
	array_for_each(entry, &catalog->images) {
		unwind_index_release(&entry->unwind_index);
		array_free(&entry->captures);
		array_free(&entry->filtered);
	}
	array_free(&catalog->images);
	hash_map_free(&catalog->indexes);
}
