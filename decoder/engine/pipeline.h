/* SPDX-License-Identifier: Apache-2.0 */
/* One source's way from bytes to records: deframer, parser, speculation and follower. */
#pragma once

#include "decoder/engine/chunks.h"
#include "decoder/flow/follower.h"
#include "decoder/flow/speculation.h"
#include "decoder/protocol/source-parser.h"

enum {
	/* Small enough for each stage's output to be in the cache when the next one reads it. */
	PIECE_SIZE = 4096,
	BATCH_RECORDS = 4096,
};

/* What a thread needs in order to run any pipeline. */
struct worker_scratch {
	struct graph graph;
	struct chunk_cache chunks;
	element_list parsed; /* speculative trace, before it is resolved */
};

struct pipeline {
	struct source_parser parser;
	struct element_queue queue;
	struct follower follower;
	bool has_ended;
};

void worker_scratch_free(struct worker_scratch *scratch);

/* Refuses a unit that cannot be decoded. */
int pipeline_check_unit(const struct cst_unit *unit, struct flow_rules *rules,
			struct cst_error **error);
/* Begins a new trace at @offset of its buffer. @pipeline is zeroed, or has been used before. */
void pipeline_start(struct pipeline *pipeline, const struct cst_unit *unit,
		    enum cst_framing framing, uint64_t offset);
void pipeline_free(struct pipeline *pipeline);

/* Parses up to PIECE_SIZE bytes. Returns how many of them were this source's, or -1. */
ssize_t pipeline_feed(struct pipeline *pipeline, struct worker_scratch *scratch,
		      const uint8_t *bytes, size_t size, struct cst_error **error);
/* Says that trace is missing at this place. */
int pipeline_lose(struct pipeline *pipeline, struct worker_scratch *scratch,
		  enum cst_gap_reason reason, const char *detail, struct cst_error **error);
int pipeline_end(struct pipeline *pipeline, struct worker_scratch *scratch,
		 struct cst_error **error);

/* Follows what has been parsed. Returns 1 if @batch filled first, 0 if not, or -1. */
int pipeline_drain(struct pipeline *pipeline, struct worker_scratch *scratch, struct batch *batch,
		   size_t batch_limit, struct cst_error **error);

/* False when memory runs out. */
bool pipeline_copy(struct pipeline *copy, const struct pipeline *pipeline);
/* Whether they will make the same records of the same bytes. */
bool pipeline_equal(struct pipeline *a, struct pipeline *b);
