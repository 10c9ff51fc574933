/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a decoder. Reading passes through narrowing.c, then seek.c, then merge.c. */
#pragma once

#include <cstrace/calls.h>

#include "decoder/engine/fault-list.h"
#include "decoder/engine/worker-pool.h"
#include "decoder/input/raw/sequel.h"

/* The sources' records in one order. */
struct merge {
	ARRAY(struct source_decoder *)
	heap; /* those with records left, the next to be read first */
	uint64_t position; /* of the next record */
	/* The end of the last turn, which has not been lent yet. */
	const struct cst_record *held;
	size_t held_count;
	uint64_t pool_from; /* the position from which other threads help */
};

/* A copy of some records, for reading backwards. */
struct rewind {
	uint64_t start; /* the position of the first */
	struct batch batch;
	ARRAY(struct known_context) contexts; /* by source, at @start */
};

struct narrowed_source {
	bool is_running; /* it runs the thread */
	bool owes_context; /* it did so at the start, and has not said so yet */
	struct cst_event context;
};

/* Reading one thread, up to a position. */
struct narrowing {
	uint64_t begin, end; /* @end is 0 if the decoder is not narrowed */
	struct thread_key thread;
	bool has_call;
	struct cst_call call; /* its pointers are NULL */
	ARRAY(struct narrowed_source) sources;
	const struct cst_record *next, *last; /* what is left of the last read */
	struct cst_record made; /* see narrowing.c */
	bool has_resumed; /* the thread has just come back from behind another */
};

/* Reading the sequel of a streamed capture. */
struct streaming {
	struct trace_piece piece; /* what is left of it */
	struct span slice;
	size_t first, current, end; /* among the sources */
	bool is_fed; /* the current source has had the slice */
	bool has_ended;
};

struct cst_decoder {
	const struct cst_capture *capture;
	struct chunk_index chunks;
	struct source_decoder *sources; /* by source */
	ARRAY(struct source_decoder *) selected;
	unsigned int jobs;
	struct worker_pool *pool; /* NULL while there is one thread */
	struct merge merge;
	uint64_t position; /* the reader's, which differs from the merge's within @rewind */
	const struct cst_index *index; /* or NULL */
	const struct checkpoints *checkpoints; /* the index's or its own; NULL before it seeks */
	struct checkpoints own_checkpoints;
	struct rewind rewind;
	struct narrowing narrowing;
	struct streaming streaming;
	struct fault_list faults;
	bool allows_paths, is_counting, has_failed;
	struct worker_scratch scratch;
	struct block_table blocks;
};

/* api/decoder.c */
int decoder_add_source(struct cst_decoder *decoder, uint16_t index, const uint64_t *tail_bytes,
		       struct cst_error **error);

/* streamed.c, which takes over when the merge has ended */
ssize_t streamed_read(struct cst_decoder *decoder, const struct cst_record **records,
		      struct cst_error **error);

/* merge.c */
/* Goes to checkpoint @count - 1, or with 0 to the start. */
int merge_restart(struct cst_decoder *decoder, size_t count, struct cst_error **error);
/* As cst_decoder_read(), giving at most @most records. */
ssize_t merge_read(struct cst_decoder *decoder, uint64_t most, const struct cst_record **records,
		   struct cst_error **error);
struct known_context merge_context(const struct cst_decoder *decoder,
				   const struct source_decoder *source);

/* seek.c */
int seek_to(struct cst_decoder *decoder, uint64_t position, struct cst_error **error);
ssize_t seek_read(struct cst_decoder *decoder, uint64_t most, const struct cst_record **records,
		  struct cst_error **error);
ssize_t seek_read_back(struct cst_decoder *decoder, const struct cst_record **records,
		       struct cst_error **error);
struct known_context seek_context(const struct cst_decoder *decoder, size_t source);

/* narrowing.c */
int narrowing_start(struct cst_decoder *decoder, uint64_t begin, uint64_t end, uint64_t anchor,
		    struct cst_error **error);
ssize_t narrowing_read(struct cst_decoder *decoder, const struct cst_record **records,
		       struct cst_error **error);
