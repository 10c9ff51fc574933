/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes one source of a capture, and can stop and go on anywhere, on any thread. */
#pragma once

#include "decoder/engine/fragment-list.h"
#include "decoder/engine/pipeline.h"

/* It starts zeroed. */
struct cursor {
	const struct fragment_list *fragments;
	struct trace_position position; /* of the next byte */
	bool is_in_fragment;
	struct pipeline pipeline;
	size_t chunk_hint;
};

void cursor_free(struct cursor *cursor);

/* @position must start a fragment. */
void cursor_seek(struct cursor *cursor, const struct fragment_list *fragments,
		 struct trace_position position);
/* Makes the pipeline ready for the first fragment, for a caller that will feed it itself. */
void cursor_enter(struct cursor *cursor, const struct fragment_list *fragments);
/*
 * Goes to any @position with the state that the @warm_up bytes before it suggest, which is most
 * likely the true one. Returns 1, 0 if they hold no sync point, or -1. @spare is overwritten.
 */
int cursor_guess(struct cursor *cursor, const struct fragment_list *fragments,
		 struct trace_position position, uint64_t warm_up, struct worker_scratch *scratch,
		 struct batch *spare, struct cst_error **error);

/* Appends to @batch. Returns 1 if that filled, 0 if it reached @end first, or -1. */
int cursor_run(struct cursor *cursor, struct trace_position end, struct worker_scratch *scratch,
	       struct batch *batch, size_t batch_limit, struct cst_error **error);
