/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/path-table.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/hash-map.h"
#include "decoder/flow/path-cache.h"

/* So that a reader can keep addresses within a path in 32 bits. */
#define MAX_PATH_REACH (1ULL << 30)

enum { MAX_PATHS = 1 << 17, MAX_RANGES = 1 << 20, SLOTS = 2 * MAX_PATHS };

/* Only the pages that are used take memory. */
struct path_storage {
	uint32_t slots[SLOTS]; /* open-addressed */
	uint32_t starts[MAX_PATHS + 1];
	struct cst_record ranges[MAX_RANGES];
};

void path_table_init(struct path_table *table)
{
	pthread_mutex_init(&table->lock, NULL);
	table->count = FIRST_PATH;
}

void path_table_free(struct path_table *table)
{
	free(table->storage);
	pthread_mutex_destroy(&table->lock);
}

struct cst_path path_table_get(const struct path_table *table, uint32_t number)
{
	const uint32_t *start = &table->storage->starts[number];

	return (struct cst_path){ table->storage->ranges + start[0], start[1] - start[0] };
}

static uint32_t add_locked(struct path_table *table, const struct cst_record *ranges, size_t count,
			   uint32_t hash)
{
	struct path_storage *storage = table->storage;
	uint32_t *slot, start = storage->starts[table->count];

	for (; *(slot = &storage->slots[hash % SLOTS]); hash++) {
		struct cst_path known = path_table_get(table, *slot);

		if (known.count == count &&
		    memcmp(known.ranges, ranges, count * sizeof(*ranges)) == 0)
			return *slot;
	}
	if (table->count == MAX_PATHS || start + count > MAX_RANGES)
		return NO_PATH;
	memcpy(storage->ranges + start, ranges, count * sizeof(*ranges));
	*slot = table->count++;
	storage->starts[table->count] = start + count;
	return *slot;
}

uint32_t path_table_add(struct path_table *table, const struct cst_record *ranges, size_t count)
{
	struct cst_record relative[PATH_ATOMS];
	uint64_t hash = 0;
	uint32_t number = NO_PATH;

	for (size_t i = 0; i < count; i++) {
		relative[i] = ranges[i];
		relative[i].source = 0;
		relative[i].address -= ranges->address;
		if (relative[i].address + MAX_PATH_REACH > 2 * MAX_PATH_REACH)
			return NO_PATH;
		hash = hash_pair(hash + relative[i].address,
				 ranges[i].block << 1 | (ranges[i].flags & CST_RANGE_TAKEN));
	}
	pthread_mutex_lock(&table->lock);
	/* Readers take no lock, so the pointer is written only once. */
	if (!table->storage)
		table->storage = calloc(1, sizeof(*table->storage));
	if (table->storage)
		number = add_locked(table, relative, count, hash);
	pthread_mutex_unlock(&table->lock);
	return number;
}
