/* SPDX-License-Identifier: Apache-2.0 */
/* The call stack of each source at its last instruction.  */
#pragma once

#include "decoder/analysis/stacks.h"
#include "decoder/output/listing/excerpt.h"

struct last_stack {
	uint64_t left; /* records up to the last instruction */
	bool awaits_fault; /* nothing but time has come since that instruction */
	const struct cst_thread *thread;
	ARRAY(struct cst_frame) frames; /* none if the thread went on to another source */
};

/* A zeroed one has no source. */
struct last_stacks {
	struct cst_stacks *stacks;
	ARRAY(struct last_stack) sources;
};

/* @excerpt has counted the records that @decoder is about to give. */
int last_stacks_start(struct last_stacks *last, const struct excerpt *excerpt,
		      const struct cst_decoder *decoder, struct cst_error **error);
int last_stacks_feed(struct last_stacks *last, const struct cst_record *records, size_t count,
		     struct cst_error **error);
void last_stacks_release(struct last_stacks *last);
