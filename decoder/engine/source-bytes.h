/* SPDX-License-Identifier: Apache-2.0 */
/* One source's bytes in one fragment, with the place in the file that each came from. */
#pragma once

#include "decoder/frame/deframer.h"
#include "decoder/input/capture.h"
#include "decoder/protocol/protocol.h"

enum { SOURCE_BYTES_CHUNK = 16384 };

struct source_bytes {
	const struct cst_capture *capture;
	const struct fragment *fragment;
	struct deframer deframer;
	uint32_t extent;
	uint64_t extent_used, fragment_used;

	uint8_t input[SOURCE_BYTES_CHUNK];
	size_t input_used, input_size;
	uint64_t input_offset;

	uint8_t output[SOURCE_BYTES_CHUNK + DEFRAMER_SLACK];
	/* The first are those of earlier bytes, since a packet can straddle two fills. */
	uint64_t offsets[MAX_PACKET_SIZE + SOURCE_BYTES_CHUNK + DEFRAMER_SLACK];
	size_t output_size;
	bool ends_at_barrier;
};

void source_bytes_start(struct source_bytes *bytes, const struct cst_capture *capture,
			const struct fragment *fragment, uint8_t trace_id);
/* For a fragment with no bytes of its own: up to SOURCE_BYTES_CHUNK more, once the last are used.
 */
void source_bytes_give(struct source_bytes *bytes, const uint8_t *input, size_t size,
		       uint64_t offset);
/* Replaces the output, maybe with nothing. Returns 1, 0 at the end of the fragment, or -1. */
int source_bytes_fill(struct source_bytes *bytes, struct cst_error **error);

/* Of the byte that lies @back bytes before the end of the output. */
static inline uint64_t source_bytes_offset(const struct source_bytes *bytes, size_t back)
{
	return bytes->offsets[MAX_PACKET_SIZE + bytes->output_size - back];
}

/* Of the first byte that has not been read. */
static inline uint64_t source_bytes_position(const struct source_bytes *bytes)
{
	return bytes->input_offset + bytes->input_used;
}
