/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/api/chunks.h"

#include "decoder/frame/deframer.h"

/* With fewer sources, looking through a chunk for each costs no more than indexing it. */
enum { SOURCES_WORTH_AN_INDEX = 3 };

/* ID 0 is no source's, so its bit says that the others are known. */
enum { IDS_ARE_KNOWN = 1 };

static bool is_indexed(const struct cst_capture *capture, const struct fragment *fragment)
{
	const struct buffer *buffer = &capture->buffers.items[fragment->buffer];

	return buffer->framing == CST_FRAMING_MEMORY &&
	       buffer->sources.count >= SOURCES_WORTH_AN_INDEX;
}

bool id_index_init(struct id_index *index, const struct cst_capture *capture)
{
	size_t count = 0;

	index->first_chunks = calloc(capture->fragments.count + 1, sizeof(*index->first_chunks));
	if (!index->first_chunks)
		return false;
	for (size_t i = 0; i < capture->fragments.count; i++) {
		const struct fragment *fragment = &capture->fragments.items[i];

		if (is_indexed(capture, fragment))
			count += fragment->size / CHUNK_SIZE + 1;
		index->first_chunks[i + 1] = count;
	}
	index->ids = calloc(count + 1, sizeof(*index->ids));
	return index->ids;
}

void id_index_free(struct id_index *index)
{
	free(index->first_chunks);
	free(index->ids);
}

static _Atomic uint64_t *entry_of(const struct id_index *index, struct place place)
{
	size_t chunk = index->first_chunks[place.fragment] + place.offset / CHUNK_SIZE;

	return chunk < index->first_chunks[place.fragment + 1] ? index->ids[chunk] : NULL;
}

bool id_index_lacks(const struct id_index *index, struct place place, uint8_t id)
{
	_Atomic uint64_t *ids = entry_of(index, place);

	return ids && ids[0] & IDS_ARE_KNOWN && !BIT(ids[BIT(id, 6)], id % 64) &&
	       !BIT(ids[1], BARRIER_ID % 64);
}

static void index_chunk(const struct id_index *index, const struct chunk *chunk)
{
	_Atomic uint64_t *entry = entry_of(index, chunk->place);
	uint64_t ids[2];

	if (!entry || entry[0])
		return;
	frame_list_ids(chunk->bytes, chunk->size, ids);
	entry[1] = ids[1];
	entry[0] = ids[0] | IDS_ARE_KNOWN;
}

static bool holds(const struct chunk *chunk, struct place place)
{
	return chunk->place.fragment == place.fragment &&
	       place.offset - chunk->place.offset < chunk->size;
}

/* The one that holds @place, or else the one to read it into. */
static struct chunk *choose(struct chunk_cache *cache, struct place place)
{
	struct chunk *oldest = NULL;

	array_for_each(chunk, &cache->chunks) {
		if (holds(chunk, place))
			return chunk;
		if (!oldest || chunk->last_use < oldest->last_use)
			oldest = chunk;
	}
	return oldest && cache->chunks.count >= cache->limit ? oldest : array_push(&cache->chunks);
}

static int fill(struct chunk *chunk, const struct cst_capture *capture, struct place place,
		struct cst_error **error)
{
	const struct fragment *fragment = &capture->fragments.items[place.fragment];
	size_t size;

	place.offset -= place.offset % CHUNK_SIZE;
	size = MIN(fragment->size - place.offset, (uint64_t)CHUNK_SIZE);
	chunk->size = 0;
	if (!chunk->bytes && !(chunk->bytes = malloc(CHUNK_SIZE)))
		return error_no_memory(error);
	if (capture_read(capture, fragment, place.offset, chunk->bytes, size, error) < 0)
		return -1;
	chunk->place = place;
	chunk->size = size;
	return 0;
}

const struct chunk *chunk_cache_get(struct chunk_cache *cache, const struct cst_capture *capture,
				    const struct id_index *index, struct place place, size_t *hint,
				    struct cst_error **error)
{
	struct chunk *chunk =
		*hint < cache->chunks.count && holds(&cache->chunks.items[*hint], place)
			? &cache->chunks.items[*hint]
			: choose(cache, place);

	if (!chunk) {
		error_no_memory(error);
		return NULL;
	}
	if (!holds(chunk, place)) {
		if (fill(chunk, capture, place, error) < 0)
			return NULL;
		index_chunk(index, chunk);
	}
	chunk->last_use = ++cache->uses;
	*hint = chunk - cache->chunks.items;
	return chunk;
}

void chunk_cache_free(struct chunk_cache *cache)
{
	array_for_each(chunk, &cache->chunks)
		free(chunk->bytes);
	array_free(&cache->chunks);
}
