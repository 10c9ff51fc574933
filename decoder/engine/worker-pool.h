/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Threads that decode stretches of trace ahead of the reader. A stretch that starts within a
 * fragment begins from a guess, made from the last sync point before it. The reader takes its
 * records only if the guess equals its own state there, so no record depends on the threads.
 */
#pragma once

#include "decoder/engine/source-decoder.h"

struct worker_pool;

/* Starts @jobs - 1 threads; the reader's is the other. */
struct worker_pool *worker_pool_new(struct source_decoder *const *sources, size_t source_count,
				    unsigned int jobs, struct block_table *blocks,
				    struct cst_error **error);
void worker_pool_free(struct worker_pool *pool);

/*
 * For a source that has reached the end of its stretch: sets the next one. If that was decoded
 * ahead, the source gets the batch, and its cursor moves past it. Works on other stretches rather
 * than wait.
 */
void worker_pool_next_stretch(struct worker_pool *pool, struct source_decoder *source,
			      struct worker_scratch *scratch);
