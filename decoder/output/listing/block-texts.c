/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/block-texts.h"

/* Past either, everything is forgotten and made again as it is needed. */
#define POOL_LIMIT (128 << 20)
#define DISPLACED_LIMIT (1 << 19)

int block_texts_init(struct block_texts *texts, bool has_colour, struct cst_error **error)
{
	if (writer_init_memory(&texts->pool, error) < 0)
		return -1;
	texts->pool.has_colour = has_colour;
	return 0;
}

static void forget(struct block_texts *texts)
{
	array_free(&texts->latest);
	array_free(&texts->displaced);
	hash_map_free(&texts->places);
	texts->places = (struct hash_map){ 0 };
	texts->pool.at = texts->pool.buffer;
}

void block_texts_release(struct block_texts *texts)
{
	forget(texts);
	writer_release(&texts->pool);
}

static void displace(struct block_texts *texts, uint32_t block, const struct block_text *text)
{
	struct hash_entry *entry = hash_map_put(&texts->places, block, text->address);

	if (entry && !entry->number && array_append(&texts->displaced, *text))
		entry->number = texts->displaced.count;
}

void block_texts_keep(struct block_texts *texts, uint32_t block, const struct block_text *text)
{
	if (!array_extend_to(&texts->latest, block + 1))
		return;
	if (texts->latest.items[block].size)
		displace(texts, block, &texts->latest.items[block]);
	texts->latest.items[block] = *text;
}

const struct block_text *block_texts_recall(struct block_texts *texts, uint32_t block,
					    uint64_t address)
{
	const struct hash_entry *entry = hash_map_find(&texts->places, block, address);
	struct block_text text;

	if (!entry || !entry->number)
		return NULL;
	text = texts->displaced.items[entry->number - 1];
	block_texts_keep(texts, block, &text);
	return &texts->latest.items[block];
}

struct block_text block_texts_begin(struct block_texts *texts, uint64_t address)
{
	if (writer_size(&texts->pool) > POOL_LIMIT || texts->displaced.count > DISPLACED_LIMIT)
		forget(texts);
	return (struct block_text){ .address = address, .start = writer_size(&texts->pool) };
}

void block_texts_end(struct block_texts *texts, struct block_text *text)
{
	writer_reserve(&texts->pool, WRITER_PADDING);
	if (texts->pool.errnum || writer_size(&texts->pool) > UINT32_MAX) {
		writer_fail(&texts->pool, ENOMEM);
		*text = (struct block_text){ 0 };
		return;
	}
	text->size = writer_size(&texts->pool) - text->start;
}
