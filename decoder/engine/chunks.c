/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/chunks.h"

#include "common/util/file.h"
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

static const struct extent *extent_of(const struct cst_capture *capture, size_t fragment)
{
	return &capture->extents.items[capture->fragments.items[fragment].first_extent];
}

/* From the first byte of @leader to that of @fragment, in their file. */
static uint64_t distance(const struct cst_capture *capture, size_t leader, size_t fragment)
{
	return extent_of(capture, fragment)->offset - extent_of(capture, leader)->offset;
}

/* Whether @fragment follows the one before it in a file, and ends within @leader's chunk. */
static bool can_join(const struct cst_capture *capture, size_t leader, size_t fragment)
{
	const struct fragment *fragments = capture->fragments.items;
	const struct extent *before, *own;

	if (fragments[fragment - 1].extent_count != 1 || fragments[fragment].extent_count != 1)
		return false;
	before = extent_of(capture, fragment - 1);
	own = extent_of(capture, fragment);
	return own->fd == before->fd && own->offset >= before->offset + before->size &&
	       distance(capture, leader, fragment) + own->size <= CHUNK_SIZE;
}

bool chunk_index_init(struct chunk_index *index, const struct cst_capture *capture)
{
	size_t count = 0, leader = 0;

	index->leaders = calloc(capture->fragments.count + 1, sizeof(*index->leaders));
	index->first_chunks = calloc(capture->fragments.count + 1, sizeof(*index->first_chunks));
	if (!index->leaders || !index->first_chunks)
		return false;
	for (size_t i = 0; i < capture->fragments.count; i++) {
		const struct fragment *fragment = &capture->fragments.items[i];

		if (i && !can_join(capture, leader, i))
			leader = i;
		index->leaders[i] = leader;
		if (is_indexed(capture, fragment))
			count += fragment->size / CHUNK_SIZE + 1;
		index->first_chunks[i + 1] = count;
	}
	index->ids = calloc(count + 1, sizeof(*index->ids));
	return index->ids;
}

void chunk_index_free(struct chunk_index *index)
{
	free(index->leaders);
	free(index->first_chunks);
	free(index->ids);
}

static _Atomic uint64_t *entry_of(const struct chunk_index *index, struct trace_position position)
{
	size_t chunk = index->first_chunks[position.fragment] + position.offset / CHUNK_SIZE;

	return chunk < index->first_chunks[position.fragment + 1] ? index->ids[chunk] : NULL;
}

bool chunk_index_lacks(const struct chunk_index *index, struct trace_position position, uint8_t id)
{
	_Atomic uint64_t *ids = entry_of(index, position);

	return ids && ids[0] & IDS_ARE_KNOWN && !BIT(ids[BIT(id, 6)], id % 64) &&
	       !BIT(ids[1], BARRIER_ID % 64);
}

static void index_chunk(const struct chunk_index *index, struct trace_position start,
			const uint8_t *bytes, size_t size)
{
	_Atomic uint64_t *entry = entry_of(index, start);
	uint64_t ids[2];

	if (!entry || entry[0])
		return;
	frame_list_ids(bytes, size, ids);
	entry[1] = ids[1];
	entry[0] = ids[0] | IDS_ARE_KNOWN;
}

static bool holds(const struct chunk *chunk, struct trace_position start)
{
	return chunk->is_filled && chunk->start.fragment == start.fragment &&
	       chunk->start.offset == start.offset;
}

/* The one that begins at @start, or else the one to read it into. */
static struct chunk *choose(struct chunk_cache *cache, struct trace_position start)
{
	struct chunk *oldest = NULL;

	array_for_each(chunk, &cache->chunks) {
		if (holds(chunk, start))
			return chunk;
		if (!oldest || chunk->last_use < oldest->last_use)
			oldest = chunk;
	}
	return oldest && cache->chunks.count >= cache->limit ? oldest : array_push(&cache->chunks);
}

static size_t size_at(const struct cst_capture *capture, struct trace_position start)
{
	return MIN(capture->fragments.items[start.fragment].size - start.offset,
		   (uint64_t)CHUNK_SIZE);
}

static int read_chunk(uint8_t *bytes, const struct cst_capture *capture,
		      struct trace_position start, size_t last, struct cst_error **error)
{
	const struct fragment *fragment = &capture->fragments.items[start.fragment];
	const struct extent *extent = extent_of(capture, start.fragment);

	if (last == start.fragment)
		return capture_read(capture, fragment, start.offset, bytes, size_at(capture, start),
				    error);
	return file_read_at(extent->fd, capture->buffers.items[fragment->buffer].name, bytes,
			    distance(capture, start.fragment, last) +
				    extent_of(capture, last)->size,
			    extent->offset, error);
}

static int fill(struct chunk *chunk, const struct cst_capture *capture,
		const struct chunk_index *index, struct trace_position start,
		struct cst_error **error)
{
	size_t last = start.fragment;

	while (last + 1 < capture->fragments.count && index->leaders[last + 1] == start.fragment)
		last++;
	chunk->is_filled = false;
	if (!chunk->bytes && !(chunk->bytes = malloc(CHUNK_SIZE)))
		return error_no_memory(error);
	if (read_chunk(chunk->bytes, capture, start, last, error) < 0)
		return -1;
	for (struct trace_position part = start; part.fragment <= last; part.fragment++)
		index_chunk(index, part,
			    chunk->bytes + distance(capture, start.fragment, part.fragment),
			    size_at(capture, part));
	chunk->start = start;
	chunk->is_filled = true;
	return 0;
}

const uint8_t *chunk_cache_get(struct chunk_cache *cache, const struct cst_capture *capture,
			       const struct chunk_index *index, struct trace_position position,
			       size_t *hint, struct cst_error **error)
{
	size_t skip = position.offset % CHUNK_SIZE;
	struct trace_position start = { index->leaders[position.fragment], position.offset - skip };
	struct chunk *chunk =
		*hint < cache->chunks.count && holds(&cache->chunks.items[*hint], start)
			? &cache->chunks.items[*hint]
			: choose(cache, start);

	if (!chunk) {
		error_no_memory(error);
		return NULL;
	}
	if (!holds(chunk, start) && fill(chunk, capture, index, start, error) < 0)
		return NULL;
	chunk->last_use = ++cache->uses;
	*hint = chunk - cache->chunks.items;
	return chunk->bytes + distance(capture, start.fragment, position.fragment) + skip;
}

void chunk_cache_free(struct chunk_cache *cache)
{
	array_for_each(chunk, &cache->chunks)
		free(chunk->bytes);
	array_free(&cache->chunks);
}
