/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/checkpoints.h"

#include "common/util/sorted.h"

enum {
	/* A try costs about as much as decoding two sync periods, so they are kept well apart. */
	RECORDS_BETWEEN_TRIES = 1 << 17,
	WARM_UPS_BETWEEN_TRIES = 64,
	FIRST_WARM_UP = 2 * PIECE_SIZE,
	MAX_WARM_UP = 2 << 20,
};

void checkpoints_free(struct checkpoints *checkpoints)
{
	array_free(&checkpoints->positions);
	array_free(&checkpoints->states);
}

size_t checkpoints_up_to(const struct checkpoints *checkpoints, uint64_t position)
{
	return PARTITION_POINT(i, checkpoints->positions.count,
			       checkpoints->positions.items[i] <= position);
}

/* Returns 1 if a guess gives the very state that @cursor has, 0 if not, or -1. */
static int can_be_guessed(struct restart_search *search, struct cursor *cursor,
			  struct worker_scratch *scratch, struct cst_error **error)
{
	struct cursor guess = { 0 };
	struct batch spare = { 0 };
	int result = cursor_guess(&guess, cursor->fragments, cursor->position, search->warm_up,
				  scratch, &spare, error);

	if (result == 0)
		search->warm_up = MIN(2 * search->warm_up, (uint64_t)MAX_WARM_UP);
	if (result > 0)
		result = pipeline_equal(&guess.pipeline, &cursor->pipeline);
	cursor_free(&guess);
	batch_free(&spare);
	return result;
}

int restart_search_try(struct restart_search *search, struct cursor *cursor,
		       struct worker_scratch *scratch, struct cst_error **error)
{
	struct restart_point here = { cursor->position, 0 };

	search->warm_up = search->warm_up ?: FIRST_WARM_UP;
	if (cursor->is_in_fragment) {
		int result;

		if (search->records_since_try < RECORDS_BETWEEN_TRIES &&
		    search->bytes_since_try < WARM_UPS_BETWEEN_TRIES * search->warm_up)
			return 0;
		search->records_since_try = search->bytes_since_try = 0;
		result = can_be_guessed(search, cursor, scratch, error);
		if (result <= 0)
			return result;
		here.warm_up = search->warm_up;
	}
	search->reached = (struct source_checkpoint){ .restart = here };
	search->records_since_try = search->bytes_since_try = 0;
	return 0;
}

int restart_point_enter(struct restart_point restart, struct cursor *cursor,
			struct worker_scratch *scratch, struct batch *spare,
			struct cst_error **error)
{
	int result;

	cursor_seek(cursor, cursor->fragments, restart.position);
	if (!restart.warm_up)
		return 0;
	result = cursor_guess(cursor, cursor->fragments, restart.position, restart.warm_up, scratch,
			      spare, error);
	if (result == 0)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "the trace has changed since it was opened");
	return MIN(result, 0);
}
