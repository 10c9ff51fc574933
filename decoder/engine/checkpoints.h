/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Places from which a decoder can go on without reading all that came before. They hold no decoder
 * state, only where to start and how much to pass over, so they can be stored.
 */
#pragma once

#include "decoder/engine/cursor.h"

/* A place in one source's trace at which the decoder's true state can be had again. */
struct restart_point {
	struct trace_position position;
	uint64_t warm_up; /* for cursor_guess(); 0 where decoding starts afresh anyway */
};

struct source_checkpoint {
	struct restart_point restart;
	uint64_t records, marks; /* how many of each had been passed since that point */
	uint64_t key;
};

/* A zeroed one is empty. Each checkpoint has a state for every selected source, in their order. */
struct checkpoints {
	ARRAY(uint64_t) positions;
	ARRAY(struct source_checkpoint) states;
};

/* How a source looks for restart points as it is read. */
struct restart_search {
	struct source_checkpoint reached; /* at the start of the source's batch */
	uint64_t warm_up;
	uint64_t bytes_since_try, records_since_try;
};

void checkpoints_free(struct checkpoints *checkpoints);
/* How many lie at or before @position. */
size_t checkpoints_up_to(const struct checkpoints *checkpoints, uint64_t position);

/* For a @cursor that is between stretches: moves the restart point there, if it is due and true. */
int restart_search_try(struct restart_search *search, struct cursor *cursor,
		       struct worker_scratch *scratch, struct cst_error **error);
/* @spare is overwritten. */
int restart_point_enter(struct restart_point restart, struct cursor *cursor,
			struct worker_scratch *scratch, struct batch *spare,
			struct cst_error **error);
