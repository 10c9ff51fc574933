/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of `cstrace decode`. Each takes a struct decode_options as its context. */
#pragma once

#include "cli/reading.h"
#include "decoder/output/listing/excerpt.h"

struct decode_options {
	struct reading_options reading;
	int format;
	const struct text_format *text_format; /* NULL for calls and packets */

	uint64_t last; /* 0 for all */
	bool wants_full_stack;
	bool wants_source;
	const char *source_dir; /* or NULL */
};

/* The listing, ranges, branches and jsonl. */
reading_job decode_flow;
reading_job decode_calls;

/*
 * Readies @excerpt. If @last is not 0, it also gives @reading a new decoder that reads just enough
 * of the end of the capture, unless @must_read_all.
 */
int decode_prepare(struct reading *reading, struct excerpt *excerpt, uint64_t last,
		   bool must_read_all, struct cst_error **error);
/* Whether some source is read only from midway, so that any thread's callers may be missing. */
bool decode_is_partial(const struct reading *reading);
