/* SPDX-License-Identifier: Apache-2.0 */
/* The text of each block, made once for each address at which it runs and copied from then on. */
#pragma once

#include "common/util/array.h"
#include "common/util/hash-map.h"
#include "decoder/output/writer.h"

struct block_text {
	uint64_t address;
	uint32_t start; /* in the pool */
	uint32_t size; /* 0 where there is no text yet */
	uint32_t split; /* where its second part begins; each format has its own use for that */
	uint32_t code_size;
};

struct block_texts {
	ARRAY(struct block_text) latest; /* by block */
	ARRAY(struct block_text) displaced; /* by the same block at another address */
	struct hash_map places; /* by block and address, to 1 + an index of those */
	struct writer pool;
};

int block_texts_init(struct block_texts *texts, bool has_colour, struct cst_error **error);
void block_texts_release(struct block_texts *texts);

static ALWAYS_INLINE const struct block_text *block_texts_latest(const struct block_texts *texts,
								 uint32_t block, uint64_t address)
{
	const struct block_text *text =
		block < texts->latest.count ? &texts->latest.items[block] : NULL;

	return LIKELY(text && text->address == address && text->size) ? text : NULL;
}

/* After block_texts_latest() has failed: finds a text from earlier. */
const struct block_text *block_texts_recall(struct block_texts *texts, uint32_t block,
					    uint64_t address);
/* Starts a text, which the caller writes to the pool. This may forget all the others. */
struct block_text block_texts_begin(struct block_texts *texts, uint64_t address);
/* Gives @text its size, or leaves it empty when memory has run out. */
void block_texts_end(struct block_texts *texts, struct block_text *text);
void block_texts_keep(struct block_texts *texts, uint32_t block, const struct block_text *text);

/* Padded, as writer_padded() needs. */
static ALWAYS_INLINE const char *block_text_bytes(const struct block_texts *texts,
						  const struct block_text *text)
{
	return texts->pool.buffer + text->start;
}
