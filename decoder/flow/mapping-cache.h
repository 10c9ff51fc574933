/* SPDX-License-Identifier: Apache-2.0 */
/* One thread's cache of which code lies at an address. */
#pragma once

#include <cstrace/record.h>

#include "common/util/hash-map.h"
#include "decoder/process/process-table.h"

/* The code that a core sees, and how it is traced. Unused members are zero. */
struct view {
	const struct address_space *space; /* NULL for the memory behind a callback */
	struct cst_core_state core;
	uint64_t waypoints;
};

/* A part of an image, wherever it is mapped. A callback's memory is one, with no image. */
struct region {
	const struct cst_image *image;
	const uint8_t *code; /* the byte at @offset, which need not be the image's own */
	uint64_t offset, size; /* both 0 where there is no code to be had */
	struct view view; /* only as much of it as decides how the code reads */
	uint32_t misalignment; /* of its addresses from its offsets, within a word */
	uint32_t is_ambiguous;
};

/* Where a view has a region. */
struct cached_mapping {
	uint64_t start, size; /* the size is 0 in an empty slot */
	uint64_t bias; /* an address less its offset */
	uint32_t view, region;
};

enum { MAPPING_GRAIN_BITS = 15 };

struct mapping_cache {
	ARRAY(struct view) views;
	ARRAY(struct region) regions;
	struct hash_map view_numbers, region_numbers;
	struct cached_mapping *entries; /* open-addressed, by view and the top of the address */
	uint32_t entry_mask, entry_count;
};

/* @mappings starts zeroed. False when memory runs out. */
bool mapping_cache_init(struct mapping_cache *mappings);
void mapping_cache_free(struct mapping_cache *mappings);
void mapping_cache_clear(struct mapping_cache *mappings);

/* Gives the number of @view, or -1 when memory runs out. */
int32_t mapping_cache_add_view(struct mapping_cache *mappings, const struct view *view);
/* The cached mapping that holds @address, until the next call. NULL when memory runs out. */
const struct cached_mapping *mapping_cache_find(struct mapping_cache *mappings, uint32_t view,
						uint64_t address);

/* The same if it is known already, and otherwise the empty slot where it belongs. */
static ALWAYS_INLINE struct cached_mapping *
mapping_cache_slot(struct cached_mapping *entries, uint32_t mask, uint32_t view, uint64_t address)
{
	uint32_t at = ((address >> MAPPING_GRAIN_BITS) + ((uint64_t)view << 20)) *
			      0x9e3779b97f4a7c15ULL >>
		      40;

	for (;; at++) {
		struct cached_mapping *slot = &entries[at & mask];

		if (LIKELY(slot->view == view && address - slot->start < slot->size) || !slot->size)
			return slot;
	}
}

/* Outside AArch64 the top half of an address means nothing. */
static inline uint64_t address_mask(const struct cst_core_state *core)
{
	return core->is_64bit ? UINT64_MAX : UINT32_MAX;
}
