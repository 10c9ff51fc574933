/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes one source of a capture, and can stop and go on anywhere, on any thread. */
#pragma once

#include "decoder/api/pipeline.h"
#include "decoder/api/route.h"

/* It starts zeroed. */
struct cursor {
	const struct route *route;
	struct place place; /* of the next byte */
	bool is_in_fragment;
	struct pipeline pipeline;
	size_t chunk_hint;
};

void cursor_free(struct cursor *cursor);

/* @place must start a fragment. */
void cursor_seek(struct cursor *cursor, const struct route *route, struct place place);
/*
 * Goes to any @place with the state that the @warm_up bytes before it suggest, which is most
 * likely the true one. Returns 1, 0 if they hold no sync point, or -1. @scratch is overwritten.
 */
int cursor_guess(struct cursor *cursor, const struct route *route, struct place place,
		 uint64_t warm_up, struct workbench *bench, struct batch *scratch,
		 struct cst_error **error);

/* Appends to @batch. Returns 1 if that filled, 0 if it reached @end first, or -1. */
int cursor_run(struct cursor *cursor, struct place end, struct workbench *bench,
	       struct batch *batch, size_t batch_limit, struct cst_error **error);
