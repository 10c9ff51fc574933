/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/mapping-cache.h"

enum { FIRST_ENTRIES = 1 << 8, MAX_ENTRIES = 1 << 16 };

/* They are cheap to find again, so a full table is not moved but dropped. */
static bool start_entries(struct mapping_cache *mappings, uint32_t size)
{
	struct cached_mapping *entries = calloc(size, sizeof(*entries));

	if (!entries)
		return false;
	free(mappings->entries);
	mappings->entries = entries;
	mappings->entry_mask = size - 1;
	mappings->entry_count = 0;
	return true;
}

bool mapping_cache_init(struct mapping_cache *mappings)
{
	return start_entries(mappings, FIRST_ENTRIES);
}

void mapping_cache_clear(struct mapping_cache *mappings)
{
	array_free(&mappings->views);
	array_free(&mappings->regions);
	hash_map_free(&mappings->view_numbers);
	hash_map_free(&mappings->region_numbers);
	if (mappings->entry_count)
		memset(mappings->entries, 0,
		       (mappings->entry_mask + 1) * sizeof(struct cached_mapping));
	mappings->entry_count = 0;
}

void mapping_cache_free(struct mapping_cache *mappings)
{
	mapping_cache_clear(mappings);
	free(mappings->entries);
}

/* Finds @item among @count @items, or else copies it in after them, where there must be room. */
static int32_t intern(struct hash_map *numbers, void *items, size_t *count, const void *item,
		      size_t size)
{
	uint64_t hash = hash_bytes(item, size);

	for (uint64_t probe = 0;; probe++) {
		struct hash_entry *entry = hash_map_put(numbers, hash, probe);

		if (!entry)
			return -1;
		if (!entry->number) {
			memcpy((char *)items + *count * size, item, size);
			entry->number = ++*count;
		}
		if (memcmp((char *)items + (entry->number - 1) * size, item, size) == 0)
			return entry->number - 1;
	}
}

#define INTERN(numbers, array, item)                                                               \
	(array_reserve(array, 1)                                                                   \
		 ? intern(numbers, (array)->items, &(array)->count, item, sizeof(*(item)))         \
		 : -1)

int32_t mapping_cache_add_view(struct mapping_cache *mappings, const struct view *view)
{
	return INTERN(&mappings->view_numbers, &mappings->views, view);
}

static uint8_t spaces_of(const struct cst_core_state *core)
{
	static const uint8_t by_security_and_level[4][4] = {
		[CST_SECURE] = { SPACE_EL1_SECURE, SPACE_EL1_SECURE, SPACE_EL2_SECURE, SPACE_EL3 },
		[CST_NON_SECURE] = { SPACE_EL1_NON_SECURE, SPACE_EL1_NON_SECURE,
				     SPACE_EL2_NON_SECURE, SPACE_EL3 },
		[CST_ROOT] = { SPACE_ROOT, SPACE_ROOT, SPACE_ROOT, SPACE_ROOT },
		[CST_REALM] = { SPACE_EL1_REALM, SPACE_EL1_REALM, SPACE_EL2_REALM, SPACE_ROOT },
	};
	const uint8_t *by_level = by_security_and_level[core->security];

	if (core->level != CST_LEVEL_UNKNOWN)
		return by_level[core->level];
	return by_level[0] | by_level[2] | (core->security == CST_SECURE ? SPACE_EL3 : 0);
}

static void describe_mapped(const struct view *view, uint64_t address, struct mapping *mapping,
			    struct region *region)
{
	if (address_space_find(view->space, address, spaces_of(&view->core), mapping))
		region->is_ambiguous = !mapping->image;
	if (!view->core.is_64bit)
		mapping->end = MIN(mapping->end, 1ULL << 32);
	region->image = mapping->image;
	if (!mapping->code)
		return;
	region->code = mapping->code;
	region->offset = mapping->offset;
	region->size = MIN(mapping->end - mapping->start, mapping->code_size);
	region->misalignment = (mapping->start - mapping->offset) % 4;
	region->view.core.is_64bit = view->core.is_64bit;
	region->view.waypoints = view->waypoints;
}

static bool place(struct mapping_cache *mappings, uint32_t number, uint64_t address,
		  struct cached_mapping *slot)
{
	const struct view *view = &mappings->views.items[number];
	struct mapping mapping = { .end = address_mask(&view->core) };
	struct region region;
	int32_t found;

	memset(&region, 0, sizeof(region));
	if (view->space) {
		describe_mapped(view, address, &mapping, &region);
	} else {
		region.size = mapping.end;
		memcpy(&region.view, view, sizeof(*view));
	}
	found = INTERN(&mappings->region_numbers, &mappings->regions, &region);
	if (found < 0)
		return false;
	*slot = (struct cached_mapping){ mapping.start, mapping.end - mapping.start,
					 mapping.start - mapping.offset, number, found };
	/* No range can end past the very last address. */
	if (address - slot->start >= slot->size) {
		slot->start = address;
		slot->size = 1;
	}
	mappings->entry_count++;
	return true;
}

const struct cached_mapping *mapping_cache_find(struct mapping_cache *mappings, uint32_t view,
						uint64_t address)
{
	uint32_t size = mappings->entry_mask + 1;
	struct cached_mapping *slot;

	if (mappings->entry_count >= size / 4 &&
	    !start_entries(mappings, MIN(4 * size, (uint32_t)MAX_ENTRIES)))
		return NULL;
	slot = mapping_cache_slot(mappings->entries, mappings->entry_mask, view, address);
	return slot->size || place(mappings, view, address, slot) ? slot : NULL;
}
