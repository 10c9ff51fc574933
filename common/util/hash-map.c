/* SPDX-License-Identifier: Apache-2.0 */
#include "common/util/hash-map.h"

#include <stdlib.h>

#include "common/util/bytes.h"

static size_t home_of(const struct hash_map *map, uint64_t key, uint64_t subkey)
{
	return hash_pair(key, subkey) & (map->capacity - 1);
}

/* The entry with this key, or the free one where it belongs. */
static struct hash_entry *probe(const struct hash_map *map, uint64_t key, uint64_t subkey)
{
	for (size_t at = home_of(map, key, subkey);; at = (at + 1) & (map->capacity - 1)) {
		struct hash_entry *entry = &map->entries[at];

		if (!entry->used || (entry->key == key && entry->subkey == subkey))
			return entry;
	}
}

static bool grow(struct hash_map *map)
{
	struct hash_map grown = { NULL, map->count, map->capacity ? 2 * map->capacity : 16 };

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	hash_map_for_each(entry, map)
		*probe(&grown, entry->key, entry->subkey) = *entry;
	free(map->entries);
	*map = grown;
	return true;
}

struct hash_entry *hash_map_find(const struct hash_map *map, uint64_t key, uint64_t subkey)
{
	struct hash_entry *entry = map->count ? probe(map, key, subkey) : NULL;

	return entry && entry->used ? entry : NULL;
}

struct hash_entry *hash_map_put(struct hash_map *map, uint64_t key, uint64_t subkey)
{
	struct hash_entry *entry;

	if (3 * map->count >= 2 * map->capacity && !grow(map))
		return NULL;
	entry = probe(map, key, subkey);
	if (!entry->used) {
		*entry = (struct hash_entry){ .key = key, .subkey = subkey, .used = true };
		map->count++;
	}
	return entry;
}

void hash_map_remove(struct hash_map *map, uint64_t key, uint64_t subkey)
{
	struct hash_entry *removed = hash_map_find(map, key, subkey);
	size_t mask = map->capacity - 1, hole;

	if (!removed)
		return;
	/* Later entries of the run move back, or the hole would hide them. */
	hole = removed - map->entries;
	for (size_t at = (hole + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
		size_t home = home_of(map, map->entries[at].key, map->entries[at].subkey);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].used = false;
	map->count--;
}

void hash_map_free(struct hash_map *map)
{
	free(map->entries);
	*map = (struct hash_map){ 0 };
}

struct hash_entry *hash_map_next(const struct hash_map *map, struct hash_entry *entry)
{
	for (size_t at = entry ? entry - map->entries + 1 : 0; at < map->capacity; at++)
		if (map->entries[at].used)
			return &map->entries[at];
	return NULL;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325ULL;
	const uint8_t *at = bytes;

	for (; size >= sizeof(hash); size -= sizeof(hash), at += sizeof(hash)) {
		hash = (hash ^ load_le64(at)) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	while (size--)
		hash = (hash ^ *at++) * 0x100000001b3ULL;
	return hash;
}
