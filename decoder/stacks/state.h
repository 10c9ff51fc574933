/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Call stacks as bytes. Functions and blocks are stored by image and offset, since their numbers
 * belong to one reading of the capture.
 */
#pragma once

#include "common/util/archive.h"
#include "decoder/stacks/cpu-state.h"

struct stored_function {
	uint32_t image; /* one more than its index in the capture, or 0 */
	uint8_t kind;
	bool is_stub, is_interrupt;
	uint64_t offset;
	const char *name; /* of an event */
};

/* Set @stacks, and @archive to read; zero the rest. */
struct stacks_archive {
	struct archive archive;
	struct cst_stacks *stacks;
	struct hash_map image_numbers;
};

void stacks_archive_release(struct stacks_archive *archive);

struct stored_function stacks_store_function(struct stacks_archive *archive, uint32_t number);
void archive_function(struct archive *archive, struct stored_function *function);

/* One thread's frames. To read, @stack is empty; no event is made. */
void archive_stack(struct stacks_archive *archive, struct stack *stack);
/* All that lies between two records. To read, the stacks have just started over. */
void archive_stacks(struct stacks_archive *archive);
