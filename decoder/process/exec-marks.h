/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where in a fragment's trace each exec took effect, for captures whose timestamps cannot say. A
 * place in one source's trace is a count of its starts: trace-on and context elements.
 */
#pragma once

#include "common/format/history.h"
#include "common/util/hash-map.h"

/* A zeroed one is empty. */
struct exec_marks {
	struct hash_map threads; /* by stream and thread, to its marks */
};

/* Names one source's part of one fragment. */
static inline uint64_t exec_marks_stream(size_t fragment, uint16_t source)
{
	return (uint64_t)fragment << 16 | source;
}

static inline uint16_t exec_marks_source(uint64_t stream)
{
	return (uint16_t)stream;
}

/* From start number @start on, @tid ran within @window. Add them in order. */
bool exec_marks_add(struct exec_marks *marks, uint64_t stream, int32_t tid, uint64_t start,
		    struct window window);
void exec_marks_free(struct exec_marks *marks);

bool exec_marks_cover(const struct exec_marks *marks, uint64_t stream);
/* Leaves *@window as it is where nothing is known of @tid. */
void exec_marks_narrow(const struct exec_marks *marks, uint64_t stream, int32_t tid, uint64_t start,
		       struct window *window);
