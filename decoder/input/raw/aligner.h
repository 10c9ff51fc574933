/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts a buffer into runs of sound frames, finding them again after noise or a slip. */
#pragma once

#include "decoder/input/raw/alignment.h"
#include "decoder/input/raw/frame-check.h"

/* What follows the bytes at hand. */
enum supply { SUPPLY_GOES_ON, SUPPLY_PAUSES, SUPPLY_ENDS };

struct aligner {
	struct frame_checker checker;
	bool is_aligned; /* the next byte starts a frame */
	bool has_begun; /* the next byte is not the buffer's first */
	bool has_lost; /* trace has been passed over since the last run */
	size_t doubtful; /* the bytes from the last run to the fault that ended it */
	struct alignment last_choice;
};

/* The step covers @skipped bytes that are no frames, and then @size bytes that are. */
struct aligner_step {
	size_t skipped, size;
	bool follows_loss;
};

void aligner_init(struct aligner *aligner, const struct guesses *guesses, enum cst_framing framing);
/*
 * Takes one step over the start of @bytes. Call it again with what is left, and more if there is
 * any. A step over nothing means that it needs more; MAX_SCORED bytes are always enough.
 */
struct aligner_step aligner_next(struct aligner *aligner, struct span bytes, enum supply supply);
