/* SPDX-License-Identifier: Apache-2.0 */
/* For --last: how much of the end of a capture has to be read. */
#pragma once

#include "decoder/analysis/passes.h"
#include "decoder/output/listing/excerpt.h"

/* By source, as in cst_decoder_options. A zeroed one stands for the whole capture. */
typedef ARRAY(uint64_t) tail_sizes;

/*
 * Finds the @tails that hold each source's @last steps, unless @must_read_all. Leaves a new decoder
 * for them in @passes, and @excerpt ready to show just those steps.
 */
int tail_find(struct passes *passes, const struct cst_capture *capture, struct excerpt *excerpt,
	      uint64_t last, bool must_read_all, tail_sizes *tails, struct cst_error **error);
/* Whether some source is read only from midway, so that any thread's callers may be missing. */
bool tail_is_partial(const tail_sizes *tails);
