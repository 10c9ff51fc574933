/* SPDX-License-Identifier: Apache-2.0 */
/* The arithmetic of HISTORY_MAP events: a mapping replaces whatever it overlaps. */
#pragma once

#include "common/format/history.h"
#include "common/util/macros.h"

/* The address after @map, or UINT64_MAX for one that would pass the end of memory. */
static inline uint64_t mapping_end(const struct history_event *map)
{
	return map->address + MIN(map->size, UINT64_MAX - map->address);
}

/* Whether some processor state sees both sets of enum memory_space. */
static inline bool spaces_overlap(uint8_t a, uint8_t b)
{
	return !a || !b || a & b;
}

static inline bool mappings_overlap(const struct history_event *a, const struct history_event *b)
{
	return spaces_overlap(a->spaces, b->spaces) && a->address < mapping_end(b) &&
	       b->address < mapping_end(a);
}

/* Whether both have the same code wherever they overlap. */
static inline bool mappings_agree(const struct history_event *a, const struct history_event *b)
{
	return a->image == b->image && a->address - a->offset == b->address - b->offset;
}

/* Drops the first @count bytes of @map, or all that it has. */
void mapping_skip(struct history_event *map, uint64_t count);

/*
 * Takes the addresses of @cover out of @mappings, which do not overlap and keep no order. False
 * when memory runs out, and then nothing has changed.
 */
bool mappings_remove(history_log *mappings, const struct history_event *cover);
