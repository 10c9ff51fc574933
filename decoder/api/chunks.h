/* SPDX-License-Identifier: Apache-2.0 */
/* Reading trace in chunks, so that sources which share a buffer also share the cost of it. */
#pragma once

#include <stdatomic.h>

#include "decoder/input/capture.h"

enum { CHUNK_SIZE = 32768 };

/* In a capture's trace. Past the last fragment is the end. */
struct place {
	size_t fragment;
	uint64_t offset;
};

/* Which trace IDs each chunk of frames names, once any thread has read it. */
struct id_index {
	size_t *first_chunks; /* by fragment */
	_Atomic uint64_t (*ids)[2];
};

struct chunk {
	struct place place;
	size_t size;
	uint64_t last_use;
	uint8_t *bytes;
};

/* One thread's latest chunks. A zeroed one keeps a single chunk. */
struct chunk_cache {
	ARRAY(struct chunk) chunks;
	size_t limit;
	uint64_t uses;
};

/* False when memory runs out. */
bool id_index_init(struct id_index *index, const struct cst_capture *capture);
void id_index_free(struct id_index *index);
/* True only if the chunk that holds @place is known to have neither @id nor a barrier. */
bool id_index_lacks(const struct id_index *index, struct place place, uint8_t id);

/* The chunk that holds @place, until the next call. *@hint speeds up asking for it again. */
const struct chunk *chunk_cache_get(struct chunk_cache *cache, const struct cst_capture *capture,
				    const struct id_index *index, struct place place, size_t *hint,
				    struct cst_error **error);
void chunk_cache_free(struct chunk_cache *cache);
