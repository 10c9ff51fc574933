/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of an index. A new one is written to bytes and read back, just as a cached one is
 * read. */
#pragma once

#include <cstrace/index.h>

#include "decoder/engine/checkpoints.h"
#include "decoder/stacks/state.h"

/* Every thread's stack at one position. */
struct stack_checkpoint {
	cst_position position;
	const uint8_t *state; /* for archive_stacks() */
	size_t size;
};

struct slowest_call {
	uint64_t duration, instructions;
	uint64_t source_instructions; /* with @source, this names the call */
	uint16_t source;
	size_t interval;
};

/* Interval N runs up to stack checkpoint N. */
struct indexed_function {
	struct stored_function stored;
	const uint8_t
		*calls; /* pairs of numbers: how many intervals further on, and the calls there */
	size_t size;
	struct slowest_call slowest;
};

struct index_tables {
	struct checkpoints records;
	ARRAY(struct stack_checkpoint) stacks; /* the last is at the end of the capture */
	ARRAY(struct indexed_function) functions; /* those that were called */
};

struct cst_index {
	const struct cst_capture *capture;
	uint8_t *bytes; /* what the tables point into */
	struct index_tables tables;
	/* What the last search has lent. */
	struct cst_decoder *decoder;
	struct cst_call_reader *reader;
	struct cst_crash_site crash;
};

/* index.c */
void archive_index_tables(struct archive *archive, struct index_tables *tables);
void index_tables_free(struct index_tables *tables);
/* Lets a new decoder use the index. */
int index_attach(const struct cst_index *index, struct cst_decoder *decoder,
		 struct cst_error **error);
/* A decoder for a search: on one thread, and with the index. */
struct cst_decoder *index_new_decoder(const struct cst_index *index, struct cst_error **error);

/* build.c: reads the whole capture, and writes the tables to @archive. */
int index_build(const struct cst_capture *capture, const struct cst_index_options *options,
		struct archive *archive, struct cst_error **error);

/* stacks-seek.c: takes both to the start of @interval. */
int index_enter_interval(struct cst_stacks *stacks, struct cst_decoder *decoder, size_t interval,
			 struct cst_error **error);
