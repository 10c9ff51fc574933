/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/streamed-packets.h"

static int next_piece(struct streamed_packets *packets, const struct cst_capture *capture,
		      struct cst_error **error)
{
	struct trace_piece *piece = &packets->piece;
	int result = capture->sequel->next(capture->sequel, piece, error);

	packets->has_ended = result == 0;
	if (result <= 0)
		return result;
	array_for_each(pass, &packets->passes)
		if (piece->follows_damage)
			packet_pass_break(*pass);
	for (size_t i = piece->first_source + packets->passes.count; i < capture->sources.count;
	     i++) {
		struct packet_pass **pass = array_push(&packets->passes);

		if (!pass || !(*pass = calloc(1, sizeof(**pass)))) {
			packets->passes.count -= pass != NULL;
			return error_no_memory(error);
		}
		packet_pass_start_open(*pass, capture, i);
		if (piece->follows_loss || piece->follows_damage)
			parser_lose_place(&(*pass)->parser);
	}
	return 0;
}

static int next_slice(struct streamed_packets *packets, const struct cst_capture *capture,
		      struct cst_error **error)
{
	struct trace_piece *piece = &packets->piece;
	struct span slice;

	if (!piece->bytes.size && next_piece(packets, capture, error) < 0)
		return -1;
	slice = span_first(piece->bytes, SOURCE_BYTES_CHUNK);
	array_for_each(pass, &packets->passes) {
		(*pass)->awaits_bytes = !packets->has_ended;
		if (slice.size)
			source_bytes_give(&(*pass)->bytes, slice.bytes, slice.size, piece->offset);
	}
	piece->bytes = span_from(piece->bytes, slice.size);
	piece->offset += slice.size;
	packets->current = 0;
	return 0;
}

int streamed_packets_next(struct streamed_packets *packets, const struct cst_capture *capture,
			  const struct cst_packet **packet, struct cst_error **error)
{
	for (;;) {
		for (; packets->current < packets->passes.count; packets->current++) {
			int result = packet_pass_next(packets->passes.items[packets->current],
						      packet, error);

			if (result)
				return result;
		}
		if (packets->has_ended)
			return 0;
		if (next_slice(packets, capture, error) < 0)
			return -1;
	}
}

void streamed_packets_free(struct streamed_packets *packets)
{
	array_for_each(pass, &packets->passes)
		free(*pass);
	array_free(&packets->passes);
}
