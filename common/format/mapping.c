/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/mapping.h"

void mapping_skip(struct history_event *map, uint64_t count)
{
	count = MIN(count, map->size);
	map->address += count;
	map->offset += count;
	map->size -= count;
}

bool mappings_remove(history_log *mappings, const struct history_event *cover)
{
	/* At most one mapping is split in two. */
	if (!array_reserve(mappings, 1))
		return false;
	for (size_t i = mappings->count; i-- > 0;) {
		struct history_event old = mappings->items[i];

		if (!mappings_overlap(&old, cover))
			continue;
		if (old.address < cover->address)
			mappings->items[i].size = cover->address - old.address;
		else
			mappings->items[i] = mappings->items[--mappings->count];
		mapping_skip(&old, mapping_end(cover) - old.address);
		if (old.size)
			mappings->items[mappings->count++] = old;
	}
	return true;
}
