/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The course that each thread of a run took, in terms that do not depend on where code was
 * loaded, or on how interrupts and other threads cut it up.
 *
 * Two runs are compared in three readings, so that neither is ever held in memory: one digests
 * the jumps in chunks, one lists those of the first chunk that differs, and one finds the
 * divergence site.
 */
#pragma once

#include "decoder/analysis/divergence-site.h"

struct digest_jump {
	uint64_t position; /* the instructions before it */
	uint64_t target; /* a hash of symbol and offset; 0 is the end of the thread */
	uint64_t order; /* among the jumps of all threads */
};

/* What a block means to the digest, worked out when it first runs. */
struct digest_block {
	uint64_t target; /* as in a jump; 0 until it is known */
	uint64_t start; /* a hash of its image, plus its offset */
	uint32_t size, instruction_count;
};

struct digest_thread {
	int32_t tid;
	uint32_t index;
	uint64_t position, jump_count, digest;
	ARRAY(uint64_t) digests;
	uint64_t onward; /* the start of the block that running on would lead to */
	uint32_t interrupt; /* one more than the depth of the outermost interrupt, or 0 */
	uint32_t routine; /* the same, of a function that is_nondeterministic */
	uint64_t wanted_chunk; /* one more than the chunk to list, or 0 */
	ARRAY(struct digest_jump) jumps;
};

enum digest_pass { PASS_DIGEST, PASS_LIST, PASS_SITE };

/* Which code is compared. */
struct digest_scope {
	bool has_interrupts; /* what runs within interrupts and faults */
	bool has_nondeterministic_routines;
	/* If set, only the blocks that this accepts. */
	bool (*accepts)(void *context, const struct cst_block *block);
	void *context;
};

/* Zero it and set the first two members. */
struct flow_digest {
	struct cst_registry *registry; /* both are shared with the other run */
	const struct digest_scope *scope;

	enum digest_pass reading;
	struct cst_stacks *stacks;
	ARRAY(struct digest_thread) threads;
	ARRAY(struct digest_block) blocks;
	ARRAY(bool) is_plain; /* by function: a call of it changes nothing of what is compared */
	uint64_t jump_count, instructions, interrupted_instructions;
	size_t unfinished; /* what this reading has yet to find */
	struct divergence_site site;
	bool is_site_in_routine;
};

/* Each reading is a start, the records, and an end. */
int flow_digest_start(struct flow_digest *flow, enum digest_pass reading,
		      const struct cst_decoder *decoder, struct cst_error **error);
/* Returns 1 once the reading needs no more. */
int flow_digest_feed(void *consumer, const struct cst_record *records, size_t count,
		     struct cst_error **error);
int flow_digest_end(struct flow_digest *flow, struct cst_error **error);
void flow_digest_release(struct flow_digest *flow);
