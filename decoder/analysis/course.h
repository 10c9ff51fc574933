/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The course that each thread of a run took, in terms that do not depend on where code was
 * loaded, or on how interrupts and other threads cut it up.
 *
 * Two runs are compared in three readings, so that neither is ever held in memory: one digests
 * the jumps in chunks, one lists those of the first chunk that differs, and one finds the scene.
 */
#pragma once

#include "decoder/analysis/scene.h"

struct course_jump {
	uint64_t position; /* the instructions before it */
	uint64_t target; /* a hash of symbol and offset; 0 is the end of the thread */
	uint64_t order; /* among the jumps of all threads */
};

/* What a block means to the course, worked out when it first runs. */
struct course_block {
	uint64_t target; /* as in a jump; 0 until it is known */
	uint64_t start; /* a hash of its image, plus its offset */
	uint32_t size, instruction_count;
};

struct course_thread {
	int32_t tid;
	uint32_t index;
	uint64_t position, jump_count, digest;
	ARRAY(uint64_t) digests;
	uint64_t onward; /* the start of the block that running on would lead to */
	uint32_t interrupt; /* one more than the depth of the outermost interrupt, or 0 */
	uint32_t routine; /* the same, of a function that is_fickle */
	uint64_t wanted_chunk; /* one more than the chunk to list, or 0 */
	ARRAY(struct course_jump) jumps;
};

enum course_reading { COURSE_DIGEST, COURSE_LIST, COURSE_SCENE };

/* Which code is compared. */
struct course_scope {
	bool has_interrupts; /* what runs within interrupts and faults */
	bool has_fickle_routines;
	/* If set, only the blocks that this accepts. */
	bool (*accepts)(void *context, const struct cst_block *block);
	void *context;
};

/* Zero it and set the first two members. */
struct course {
	struct catalog *catalog; /* both are shared with the other run */
	const struct course_scope *scope;

	enum course_reading reading;
	struct call_stacks *stacks;
	ARRAY(struct course_thread) threads;
	ARRAY(struct course_block) blocks;
	uint64_t jump_count, instructions, interrupted_instructions;
	size_t unfinished; /* what this reading has yet to find */
	struct scene scene;
	bool is_scene_in_routine;
};

/* Each reading is a start, the records, and an end. */
int course_start(struct course *course, enum course_reading reading,
		 const struct cst_capture *capture, const struct cst_decoder *decoder,
		 struct cst_error **error);
/* Returns 1 once the reading needs no more. */
int course_feed(void *consumer, const struct cst_record *records, size_t count,
		struct cst_error **error);
int course_end(struct course *course, struct cst_error **error);
void course_release(struct course *course);
