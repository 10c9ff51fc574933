/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/source-bytes.h"

void source_bytes_start(struct source_bytes *bytes, const struct cst_capture *capture,
			const struct fragment *fragment, uint8_t trace_id)
{
	bytes->capture = capture;
	bytes->fragment = fragment;
	deframer_init(&bytes->deframer, capture->buffers.items[fragment->buffer].framing, trace_id,
		      0);
	bytes->extent = 0;
	bytes->extent_used = bytes->fragment_used = 0;
	bytes->input_used = bytes->input_size = bytes->output_size = 0;
	bytes->input_offset =
		fragment->extent_count ? capture->extents.items[fragment->first_extent].offset : 0;
	bytes->ends_at_barrier = false;
}

static int read_input(struct source_bytes *bytes, struct cst_error **error)
{
	const struct extent *extents =
		&bytes->capture->extents.items[bytes->fragment->first_extent];
	size_t size;

	for (; bytes->extent_used == extents[bytes->extent].size; bytes->extent++)
		bytes->extent_used = 0;
	size = MIN(extents[bytes->extent].size - bytes->extent_used, sizeof(bytes->input));
	if (capture_read(bytes->capture, bytes->fragment, bytes->fragment_used, bytes->input, size,
			 error) < 0)
		return -1;
	bytes->input_offset = extents[bytes->extent].offset + bytes->extent_used;
	bytes->input_size = size;
	bytes->input_used = 0;
	bytes->extent_used += size;
	bytes->fragment_used += size;
	return 0;
}

void source_bytes_give(struct source_bytes *bytes, const uint8_t *input, size_t size,
		       uint64_t offset)
{
	memcpy(bytes->input, input, size);
	bytes->input_offset = offset;
	bytes->input_size = size;
	bytes->input_used = 0;
}

/* A frame at a time, since the deframer does not say where its output came from. */
static void deframe_input(struct source_bytes *bytes)
{
	while (bytes->input_used < bytes->input_size && !bytes->ends_at_barrier) {
		uint64_t *offsets = &bytes->offsets[MAX_PACKET_SIZE + bytes->output_size];
		uint64_t position = source_bytes_position(bytes);
		struct deframed result =
			deframer_run(&bytes->deframer, bytes->input + bytes->input_used,
				     MIN(bytes->input_size - bytes->input_used, (size_t)FRAME_SIZE),
				     bytes->output + bytes->output_size);

		for (size_t i = 0; i < result.produced; i++)
			offsets[i] = position + i;
		bytes->input_used += result.used;
		bytes->output_size += result.produced;
		bytes->ends_at_barrier = result.barrier;
	}
}

int source_bytes_fill(struct source_bytes *bytes, struct cst_error **error)
{
	if (bytes->input_used == bytes->input_size) {
		if (bytes->fragment_used == bytes->fragment->size)
			return 0;
		if (read_input(bytes, error) < 0)
			return -1;
	}
	memmove(bytes->offsets, &bytes->offsets[bytes->output_size],
		MAX_PACKET_SIZE * sizeof(*bytes->offsets));
	bytes->output_size = 0;
	bytes->ends_at_barrier = false;
	deframe_input(bytes);
	return 1;
}
