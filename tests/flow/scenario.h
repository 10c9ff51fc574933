/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes bytes through the stream interface, and tells the records in a few words each. */
#pragma once

#include <cstrace/stream.h>

#include "tests/unit.h"

struct memory {
	uint64_t start;
	const void *bytes;
	size_t size;
};

/* A cst_memory_reader whose context is a struct memory. */
size_t memory_read(void *context, const struct cst_core_state *state, uint64_t address, void *bytes,
		   size_t size);
struct cst_stream *stream_of(const struct cst_unit *unit, struct memory *memory);

/*
 * Decodes a trace, written in hex, a byte at a time and then whole, with the links that the first
 * pass made. Resets the stream. Ranges that touch are joined, as in "1000-1008", and contexts and
 * starts of tracing are left out.
 */
void assert_scenario(struct cst_stream *stream, const char *hex, const char *expected);
