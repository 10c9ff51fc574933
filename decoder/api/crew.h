/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Threads that decode stretches of trace ahead of the reader. A stretch that starts within a
 * fragment begins from a guess, made from the last sync point before it. The reader takes its
 * records only if the guess equals its own state there, so no record depends on the threads.
 */
#pragma once

#include "decoder/api/lane.h"

struct crew;

/* Starts @jobs - 1 threads; the reader's is the other. */
struct crew *crew_new(struct lane *const *lanes, size_t lane_count, unsigned int jobs,
		      struct block_table *blocks, struct cst_error **error);
void crew_free(struct crew *crew);

/*
 * For a lane that has reached the end of its stretch: sets the next one. If that was decoded
 * ahead, the lane gets the batch, and its cursor moves past it. Works on other stretches rather
 * than wait.
 */
void crew_next_stretch(struct crew *crew, struct lane *lane, struct workbench *bench);
