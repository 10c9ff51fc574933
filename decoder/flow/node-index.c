/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/node-index.h"

#include <string.h>

#include "decoder/flow/table-memory.h"

enum { FIRST_SIZE = 1 << 11, LARGE_SIZE = 1 << 18 };

static bool allocate(struct node_index *index, uint32_t size)
{
	*index = (struct node_index){ table_memory_new(size * sizeof(*index->slots)), size - 1, 0 };
	return index->slots;
}

bool node_index_init(struct node_index *index)
{
	return allocate(index, FIRST_SIZE);
}

void node_index_free(struct node_index *index)
{
	table_memory_free(index->slots, (index->mask + 1) * sizeof(*index->slots));
}

void node_index_clear(struct node_index *index)
{
	memset(index->slots, 0, (index->mask + 1) * sizeof(*index->slots));
	index->count = 0;
}

static bool grow(struct node_index *index)
{
	struct node_index larger;

	if (!allocate(&larger, (index->mask < LARGE_SIZE ? 4 : 2) * (index->mask + 1)))
		return false;
	for (const struct node_slot *slot = index->slots; slot <= index->slots + index->mask;
	     slot++)
		if (slot->key)
			*node_index_slot(&larger, slot->key, slot->offset) = *slot;
	larger.count = index->count;
	node_index_free(index);
	*index = larger;
	return true;
}

bool node_index_set(struct node_index *index, uint32_t key, uint64_t offset, node_link link)
{
	struct node_slot *slot;

	if (index->count > index->mask / 2 && !grow(index))
		return false;
	slot = node_index_slot(index, key, offset);
	index->count += !slot->key;
	*slot = (struct node_slot){ offset, key, link };
	return true;
}
