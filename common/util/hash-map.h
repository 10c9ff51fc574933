/* SPDX-License-Identifier: Apache-2.0 */
/* An open-addressed map from a pair of numbers to a number or a pointer. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_entry {
	uint64_t key, subkey;
	union {
		uint64_t number;
		void *pointer;
	};
	bool used;
};

struct hash_map {
	struct hash_entry *entries;
	size_t count, capacity;
};

/* Entries move when the map grows, so use one before the next hash_map_put(). */
struct hash_entry *hash_map_find(const struct hash_map *map, uint64_t key, uint64_t subkey);
/* Finds the entry, or adds it with a zero value. NULL when memory runs out. */
struct hash_entry *hash_map_put(struct hash_map *map, uint64_t key, uint64_t subkey);
void hash_map_remove(struct hash_map *map, uint64_t key, uint64_t subkey);
void hash_map_free(struct hash_map *map);

/* The first used entry after @entry, or from the start if that is NULL. The order is arbitrary. */
struct hash_entry *hash_map_next(const struct hash_map *map, struct hash_entry *entry);
#define hash_map_for_each(entry, map)                                                              \
	for (struct hash_entry *entry = hash_map_next(map, NULL); entry;                           \
	     entry = hash_map_next(map, entry))

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t hash_pair(uint64_t key, uint64_t subkey)
{
	uint64_t mixed = (key ^ (subkey * 0xc2b2ae3d27d4eb4fULL)) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ULL >> 24;
}
