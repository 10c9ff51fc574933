/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Numbers the blocks that records name. Every thread of a decoder shares one table, and a block
 * keeps its number and its place in memory for as long as the table lives.
 */
#pragma once

#include <pthread.h>

#include <cstrace/record.h>

#include "common/util/error.h"
#include "decoder/flow/path-table.h"

enum { MAX_BLOCKS = 1 << 24, BLOCKS_PER_SHELF = 1 << 12 };

struct block_slot {
	uint32_t hash;
	uint32_t ordinal; /* the block's number plus one; 0 in an empty slot */
};

struct block_table {
	pthread_mutex_t lock;
	uint32_t count, slot_count;
	struct block_slot *slots; /* open-addressed */
	struct path_table paths; /* through these blocks */
	struct cst_block *shelves[MAX_BLOCKS / BLOCKS_PER_SHELF];
};

/* @table starts zeroed. */
void block_table_init(struct block_table *table);
void block_table_free(struct block_table *table);

/* Gives the number of an equal block, which is added if need be. Code with no image is copied. */
int32_t block_table_add(struct block_table *table, const struct cst_block *block,
			struct cst_error **error);

static inline struct cst_block *block_table_get(const struct block_table *table, uint32_t number)
{
	return &table->shelves[number / BLOCKS_PER_SHELF][number % BLOCKS_PER_SHELF];
}
