/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Follows the call stack of every thread through the records of one capture after another.
 *
 * To learn the stack at some record, pass no listener, feed the records before it, and ask
 * call_stacks_frame().
 */
#pragma once

#include <cstrace/decoder.h>

#include "decoder/stacks/call-events.h"

/* Deeper calls take turns in the last frame. */
enum { MAX_STACK_DEPTH = UINT16_MAX };

struct call_stacks;

/* Which ranges get a CALL_BLOCK event. */
enum block_events {
	BLOCKS_NONE,
	BLOCKS_FOR_LINE_TIMES, /* where the trace is timed, once code with DWARF has run */
	BLOCKS_ALL,
};

struct call_stacks_options {
	struct image_registry *registry; /* to merge captures; with NULL, there can be only one */
	call_listener *listen;
	void *listener;
	enum block_events blocks;
};

struct call_frame {
	const struct function *function; /* lent until the next records are fed */
	/* The instruction that is running, or that made the call; where known, and in code. */
	const struct cst_image *image;
	uint64_t offset;
};

struct call_stacks *call_stacks_new(const struct call_stacks_options *options,
				    struct cst_error **error);
void call_stacks_free(struct call_stacks *stacks);
DEFINE_CLEANUP(struct call_stacks *, call_stacks_free)

void call_stacks_start_capture(struct call_stacks *stacks, const struct cst_capture *capture,
			       const struct cst_decoder *decoder);
/*
 * Follows that where the decoder has @tail_bytes, which may be NULL. No stack then outlasts a pause
 * in which its thread could have run in trace that was not read.
 */
int call_stacks_expect_tails(struct call_stacks *stacks, const uint64_t *tail_bytes,
			     struct cst_error **error);
/* Takes all or part of a batch. It has the shape of a record_consumer. */
int call_stacks_feed(void *consumer, const struct cst_record *records, size_t count,
		     struct cst_error **error);
/* Abandons every open frame, and delivers the last events. */
int call_stacks_end_capture(struct call_stacks *stacks, struct cst_error **error);

/* The thread that @source ran last, or NULL. */
const struct call_thread *call_stacks_thread_on(const struct call_stacks *stacks, size_t source);
/* That thread's frames at its last range, the innermost at @level 0. False past the outermost. */
bool call_stacks_frame(const struct call_stacks *stacks, size_t source, size_t level,
		       struct call_frame *frame);

/* NULL past the end. */
const struct call_thread *call_stacks_thread(const struct call_stacks *stacks, size_t index);
const struct functions *call_stacks_functions(const struct call_stacks *stacks);
/* As functions_region(). */
uint32_t call_stacks_region(struct call_stacks *stacks, const struct cst_image *image,
			    uint64_t offset);
/* The block of a CALL_BLOCK event, while its capture is being read. */
const struct cst_block *call_stacks_block(const struct call_stacks *stacks, uint32_t block);
/* With BLOCKS_FOR_LINE_TIMES: whether code with DWARF has run. */
bool call_stacks_have_lines(const struct call_stacks *stacks);
bool call_stacks_have_time(const struct call_stacks *stacks);
bool call_stacks_have_cycles(const struct call_stacks *stacks);
/* Fails if no capture traced this cost. */
int call_stacks_check_cost(const struct call_stacks *stacks, enum cost_kind kind,
			   struct cst_error **error);
