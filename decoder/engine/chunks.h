/* SPDX-License-Identifier: Apache-2.0 */
/* Reading trace in chunks, so that sources which share a buffer also share the cost of it. */
#pragma once

#include <stdatomic.h>

#include "decoder/input/capture.h"

enum { CHUNK_SIZE = 32768 };

/* In a capture's trace. Past the last fragment is the end. */
struct trace_position {
	size_t fragment;
	uint64_t offset;
};

struct chunk_index {
	/* By fragment. Small ones that lie together in a file are read with the first of them. */
	size_t *leaders;
	/* Which trace IDs each chunk of a fragment names, once any thread has read it. */
	size_t *first_chunks; /* by fragment */
	_Atomic uint64_t (*ids)[2];
};

struct chunk {
	struct trace_position start;
	bool is_filled;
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
bool chunk_index_init(struct chunk_index *index, const struct cst_capture *capture);
void chunk_index_free(struct chunk_index *index);
/* True only if the chunk that holds @position is known to have neither @id nor a barrier. */
bool chunk_index_lacks(const struct chunk_index *index, struct trace_position position, uint8_t id);

/* The bytes from @position to its chunk's end, until the next call. *@hint speeds up asking again.
 */
const uint8_t *chunk_cache_get(struct chunk_cache *cache, const struct cst_capture *capture,
			       const struct chunk_index *index, struct trace_position position,
			       size_t *hint, struct cst_error **error);
void chunk_cache_free(struct chunk_cache *cache);
