/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/block-table.h"

#include <string.h>

#include "common/util/hash-map.h"
#include "decoder/flow/table-memory.h"

void block_table_init(struct block_table *table)
{
	/* It is held for less time than sleeping takes. musl's mutexes spin without being asked. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
	table->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
#else
	table->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
#endif
	path_table_init(&table->paths);
}

void block_table_free(struct block_table *table)
{
	for (uint32_t i = 0; i < table->count; i++)
		if (!block_table_get(table, i)->image)
			free((void *)block_table_get(table, i)->code);
	for (size_t i = 0; i < COUNT_OF(table->shelves) && table->shelves[i]; i++)
		free(table->shelves[i]);
	table_memory_free(table->slots, table->slot_count * sizeof(*table->slots));
	path_table_free(&table->paths);
	pthread_mutex_destroy(&table->lock);
}

/* A JIT compiler can put any number of versions at one place. */
static uint64_t hash_block(const struct cst_block *block)
{
	return hash_pair(block->offset ^ (uintptr_t)block->image << 16,
			 hash_bytes(block->code, block->size));
}

static bool same_block(const struct cst_block *a, const struct cst_block *b)
{
	return a->offset == b->offset && a->image == b->image && a->size == b->size &&
	       a->isa == b->isa && a->flags == b->flags && a->displacement == b->displacement &&
	       (a->code == b->code || memcmp(a->code, b->code, a->size) == 0);
}

/* The slot that holds @block, or the empty one where it belongs. */
static struct block_slot *slot_of(const struct block_table *table, const struct cst_block *block,
				  uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		struct block_slot *slot = &table->slots[at & (table->slot_count - 1)];

		if (!slot->ordinal ||
		    (block && slot->hash == hash &&
		     same_block(block_table_get(table, slot->ordinal - 1), block)))
			return slot;
	}
}

static bool grow_slots(struct block_table *table)
{
	uint32_t old_count = table->slot_count, count = MAX(4 * old_count, 4096U);
	struct block_slot *old = table->slots, *slots = table_memory_new(count * sizeof(*slots));

	if (!slots)
		return false;
	table->slots = slots;
	table->slot_count = count;
	for (uint32_t i = 0; i < old_count; i++)
		if (old[i].ordinal)
			*slot_of(table, NULL, old[i].hash) = old[i];
	table_memory_free(old, old_count * sizeof(*old));
	return true;
}

static int append(struct block_table *table, struct cst_block block, struct cst_error **error)
{
	struct cst_block **shelf;

	if (table->count == MAX_BLOCKS - 1) {
		error_create(error, CST_ERROR_LIMIT, 0,
			     "the trace runs through more than %d different blocks of code",
			     MAX_BLOCKS - 1);
		return error_hint(error, "decode a part of it, for instance one CPU at a time");
	}
	shelf = &table->shelves[table->count / BLOCKS_PER_SHELF];
	if (!*shelf && !(*shelf = malloc(BLOCKS_PER_SHELF * sizeof(block))))
		return error_no_memory(error);
	if (!block.image) {
		void *copy = malloc(block.size);

		if (!copy)
			return error_no_memory(error);
		block.code = memcpy(copy, block.code, block.size);
	}
	*block_table_get(table, table->count++) = block;
	return 0;
}

static int32_t add_locked(struct block_table *table, const struct cst_block *block,
			  struct cst_error **error)
{
	uint32_t hash = hash_block(block);
	struct block_slot *slot;

	if (2 * table->count >= table->slot_count && !grow_slots(table))
		return error_no_memory(error);
	slot = slot_of(table, block, hash);
	if (!slot->ordinal) {
		if (append(table, *block, error) < 0)
			return -1;
		*slot = (struct block_slot){ hash, table->count };
	}
	return slot->ordinal - 1;
}

int32_t block_table_add(struct block_table *table, const struct cst_block *block,
			struct cst_error **error)
{
	int32_t number;

	pthread_mutex_lock(&table->lock);
	number = add_locked(table, block, error);
	pthread_mutex_unlock(&table->lock);
	return number;
}
