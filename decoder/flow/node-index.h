/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a node by its region and offset. This is on the path of every indirect branch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/macros.h"

/*
 * A node's offset in bytes from the first. Bit 0 is set in every link that needs thought: one to
 * a node that does not end with a waypoint, and these two.
 */
typedef uint32_t node_link;
enum { LINK_IS_SLOW = 1, LINK_NONE = 1, LINK_INDIRECT = 3 };

struct node_slot {
	uint64_t offset;
	uint32_t key; /* 0 in an empty slot */
	node_link link;
};

struct node_index {
	struct node_slot *slots;
	uint32_t mask, count;
};

bool node_index_init(struct node_index *index);
void node_index_free(struct node_index *index);
void node_index_clear(struct node_index *index);
/* Adds or replaces. False when memory runs out. */
bool node_index_set(struct node_index *index, uint32_t key, uint64_t offset, node_link link);

static ALWAYS_INLINE struct node_slot *node_index_slot(const struct node_index *index, uint32_t key,
						       uint64_t offset)
{
	for (uint32_t at = (offset + ((uint64_t)key << 20)) * 0x9e3779b97f4a7c15ULL >> 40;; at++) {
		struct node_slot *slot = &index->slots[at & index->mask];

		if (LIKELY(slot->offset == offset && slot->key == key) || !slot->key)
			return slot;
	}
}

static ALWAYS_INLINE node_link node_index_find(const struct node_index *index, uint32_t key,
					       uint64_t offset)
{
	const struct node_slot *slot = node_index_slot(index, key, offset);

	return LIKELY(slot->key == key) ? slot->link : LINK_NONE;
}
