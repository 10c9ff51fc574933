/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The trace of a streamed capture that was not known when it opened: all that a pipe or a growing
 * file delivers, or the sources that begin deep inside a large file.
 */
#pragma once

#include "decoder/input/raw/survey.h"
#include "decoder/input/stream.h"

/* Sound frames, or unformatted bytes. They last until the next piece is asked for. */
struct trace_piece {
	struct span bytes;
	uint64_t offset;
	size_t first_source; /* those before it have had these bytes already */
	bool follows_loss, follows_damage;
};

struct sequel {
	struct survey *survey;
	/* Gives 1, 0 at the end, or -1. It may add sources to the capture first. */
	int (*next)(struct sequel *sequel, struct trace_piece *piece, struct cst_error **error);
	bool is_live;
};

/* For a file whose survey has only probed the end of @whole. Takes @survey. */
int sequel_add_late_sources(struct survey *survey, const struct fragment *whole,
			    struct cst_error **error);
/*
 * Waits until @stream has said how it reads. Returns 1 having taken @survey, or 0 if the stream has
 * ended first, and can now be kept like a file; or -1.
 */
int sequel_add_live(struct survey *survey, struct stream *stream, bool follows,
		    struct cst_error **error);

/* Whether the source has had bytes before those of the piece in which it became one. */
static inline bool sequel_has_missed(const struct sequel *sequel, const struct cst_source *source)
{
	return sequel->is_live && sequel->survey->has_waited[source->trace_id];
}

static inline void sequel_free(struct sequel *sequel)
{
	if (sequel)
		free(sequel->survey);
	free(sequel);
}
