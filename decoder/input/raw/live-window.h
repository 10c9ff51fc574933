/* SPDX-License-Identifier: Apache-2.0 */
/* The latest bytes of a pipe, or of a file that is still being written. */
#pragma once

#include "common/util/error.h"
#include "common/util/span.h"

enum { WAIT_FOR_EVER = -1 };

struct live_window {
	const char *name;
	int fd;
	bool follows; /* a regular file, whose end is only a pause */
	bool has_ended;
	uint8_t *bytes;
	size_t size, capacity;
	uint64_t offset; /* of the first of them, in all that has been read */
};

static inline struct span live_window_from(const struct live_window *window, uint64_t offset)
{
	return span_from((struct span){ window->bytes, window->size }, offset - window->offset);
}

/* Forgets what lies before @offset, as far as it has been read. */
void live_window_drop(struct live_window *window, uint64_t offset);
/* Reads what comes within @wait_ms, if there is room. Returns 1, 0 if nothing came, or -1. */
int live_window_read(struct live_window *window, int wait_ms, struct cst_error **error);
