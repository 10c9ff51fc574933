/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/registry.h"

#include "decoder/input/capture.h"

static bool has_same_bytes(const struct cst_image *a, const struct cst_image *b)
{
	uint64_t a_size, b_size;
	const uint8_t *a_bytes = cst_image_bytes(a, &a_size),
		      *b_bytes = cst_image_bytes(b, &b_size);

	return a_bytes && b_bytes && a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

static bool is_same_build(const struct cst_image *a, const struct cst_image *b)
{
	const char *a_id = cst_image_build_id(a), *b_id = cst_image_build_id(b);

	/* A kernel's ELF file and a dump of its text share a build ID, and no offsets. */
	if (a_id && b_id && cst_image_is_elf(a) && cst_image_is_elf(b))
		return strcasecmp(a_id, b_id) == 0;
	return has_same_bytes(a, b);
}

struct cst_registry *cst_registry_new(struct cst_error **error)
{
	struct cst_registry *registry = calloc(1, sizeof(*registry));

	if (!registry)
		error_no_memory(error);
	return registry;
}

bool cst_registry_end_capture(struct cst_registry *registry)
{
	hash_map_free(&registry->indexes);
	registry->capture = NULL;
	return registry->needs_capture;
}

size_t cst_registry_capture_count(const struct cst_registry *registry)
{
	return registry->capture_count;
}

void cst_registry_start_capture(struct cst_registry *registry, const struct cst_capture *capture)
{
	cst_registry_end_capture(registry);
	registry->capture = capture;
	registry->capture_count++;
	registry->needs_capture = false;
}

static bool ran_in(const struct registered_image *entry, size_t capture)
{
	for (size_t i = entry->captures.count; i-- && entry->captures.items[i] >= capture;)
		if (entry->captures.items[i] == capture)
			return true;
	return false;
}

static struct registered_image *find_or_add(struct cst_registry *registry,
					    const struct cst_image *image)
{
	struct registered_image added = { .public = { image, .first_capture =
								     registry->capture_count - 1 },
					  .unwind_index.image = image };

	array_for_each(entry, &registry->images) {
		if (is_same_build(entry->public.image, image))
			return entry;
		if (!added.public.namesake && entry->captures.count &&
		    !ran_in(entry, registry->capture_count - 1) &&
		    strcmp(cst_image_name(entry->public.image), cst_image_name(image)) == 0)
			added.public.namesake = entry->public.image;
	}
	registry->needs_capture = true;
	if (!array_append(&registry->images, added))
		return NULL;
	return &registry->images.items[registry->images.count - 1];
}

/* A filter of perf's reads as a start or stop too, since perf does not record its addresses. */
static bool has_start_or_stop(const struct cst_capture *capture)
{
	array_for_each(filter, &capture->filters)
		if (filter->kind == FILTER_START || filter->kind == FILTER_STOP)
			return true;
	return false;
}

static bool note_capture(struct cst_registry *registry, struct registered_image *entry,
			 const struct cst_image *image)
{
	size_t capture = registry->capture_count - 1;

	if (!ran_in(entry, capture) && !array_append(&entry->captures, capture))
		return false;
	entry->is_whole |= !cst_capture_is_filtered(registry->capture);
	entry->public.has_unknown_filter =
		!entry->is_whole &&
		(entry->public.has_unknown_filter || has_start_or_stop(registry->capture));
	if (entry->is_whole)
		return true;
	registry->needs_capture = true;
	return array_append(&entry->filtered, (struct filtered_image){ registry->capture, image });
}

int cst_registry_add(struct cst_registry *registry, const struct cst_image *image,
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

const struct cst_registry_entry *cst_registry_get(const struct cst_registry *registry, size_t index)
{
	return index < registry->images.count ? &registry->images.items[index].public : NULL;
}

bool cst_registry_ran_in(const struct cst_registry *registry, size_t index, size_t capture)
{
	return ran_in(&registry->images.items[index], capture);
}

bool cst_registry_covers(const struct cst_registry *registry, size_t index, uint64_t offset)
{
	const struct registered_image *entry = &registry->images.items[index];

	if (entry->is_whole)
		return true;
	array_for_each(part, &entry->filtered)
		if (cst_capture_covers(part->capture, part->image, offset))
			return true;
	return false;
}

void cst_registry_free(struct cst_registry *registry)
{
	if (!registry)
		return;
	array_for_each(entry, &registry->images) {
		unwind_index_release(&entry->unwind_index);
		array_free(&entry->captures);
		array_free(&entry->filtered);
	}
	array_free(&registry->images);
	hash_map_free(&registry->indexes);
	free(registry);
}
