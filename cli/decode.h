/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of `cstrace decode`. Each takes a struct decode_options as its context. */
#pragma once

#include "cli/reading.h"
#include "decoder/output/listing/tail.h"
#include "decoder/output/profile/call-tree.h"

struct decode_options {
	struct reading_options reading;
	int format;
	const struct text_format *text_format; /* NULL for calls, packets and text */

	uint64_t last; /* 0 for all */
	bool wants_full_stack;
	bool wants_source, wants_crash;
	const char *source_dir; /* or NULL */
	struct call_tree_options tree;
	ARRAY(const char *) hidden;
	bool has_min_time_in_ticks;
};

/* The listing, ranges, branches and jsonl. */
reading_job decode_flow;
reading_job decode_calls, decode_crash, decode_text;

/* @lines may be NULL. */
struct printer *decode_new_printer(const struct reading *reading,
				   const struct decode_options *options, struct cst_lines *lines,
				   struct cst_error **error);
