/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/packet.h>

#include "common/util/sized.h"
#include "decoder/engine/streamed-packets.h"
#include "decoder/flow/batch.h"
#include "decoder/input/id-census.h"
#include "decoder/protocol/parser.h"

struct cst_packet_reader {
	const struct cst_capture *capture;
	size_t fragment, passes; /* how many of this fragment's sources have had their turn */
	uint64_t finished_bytes;
	struct frame_census census;
	struct packet_pass pass;
	struct streamed_packets streamed;
};

struct cst_packet_reader *cst_packet_reader_new(const struct cst_capture *capture,
						struct cst_error **error)
{
	struct cst_packet_reader *reader = calloc(1, sizeof(*reader));

	if (reader)
		reader->capture = capture;
	else
		(void)error_no_memory(error);
	return reader;
}

void cst_packet_reader_free(struct cst_packet_reader *reader)
{
	if (reader)
		streamed_packets_free(&reader->streamed);
	free(reader);
}

/* A buffer can serve many sources of which a fragment holds few. One count spares their passes. */
static bool needs_census(const struct buffer *buffer)
{
	return buffer->sources.count > 2;
}

static bool is_wanted(const struct cst_packet_reader *reader, const struct buffer *buffer,
		      const struct source *source)
{
	return source->is_selected && protocol_find(source->public.unit.protocol) &&
	       (!needs_census(buffer) ||
		reader->census.bytes[source->public.trace_id % TRACE_ID_COUNT]);
}

/* Starts on the next source that is wanted. Returns 1, 0 when there is none, or -1. */
static int start_pass(struct cst_packet_reader *reader, struct cst_error **error)
{
	const struct cst_capture *capture = reader->capture;

	for (; reader->fragment < capture->fragments.count; reader->fragment++) {
		const struct fragment *fragment = &capture->fragments.items[reader->fragment];
		const struct buffer *buffer = &capture->buffers.items[fragment->buffer];

		if (!reader->passes && needs_census(buffer) &&
		    id_census_take(capture, fragment, UINT64_MAX, &reader->census, error) < 0)
			return -1;
		while (reader->passes < buffer->sources.count) {
			size_t index = buffer->sources.items[reader->passes++];
			const struct source *source = &capture->sources.items[index];

			if (!is_wanted(reader, buffer, source))
				continue;
			packet_pass_start(&reader->pass, capture, reader->fragment, index);
			return 1;
		}
		reader->passes = 0;
		reader->finished_bytes += fragment->size;
	}
	return 0;
}

int cst_packet_reader_next(struct cst_packet_reader *reader, const struct cst_packet **packet,
			   struct cst_error **error)
{
	int result;

	while (!(result = packet_pass_next(&reader->pass, packet, error))) {
		result = start_pass(reader, error);
		if (result == 0 && reader->capture->sequel)
			return streamed_packets_next(&reader->streamed, reader->capture, packet,
						     error);
		if (result <= 0)
			break;
	}
	return result;
}

double cst_packet_reader_progress(const struct cst_packet_reader *reader)
{
	double total = (double)cst_capture_trace_bytes(reader->capture);
	double done = (double)reader->finished_bytes;

	if (reader->pass.is_running) {
		const struct fragment *fragment = reader->pass.bytes.fragment;
		size_t passes = reader->capture->buffers.items[fragment->buffer].sources.count;

		done += (double)((reader->passes - 1) * fragment->size +
				 reader->pass.bytes.fragment_used) /
			(double)passes;
	}
	return done < total ? done / total : 1;
}

void cst_packet_reader_totals_sized(const struct cst_packet_reader *reader,
				    struct cst_totals *totals, size_t size)
{
	struct cst_totals sum = reader->pass.queue.totals;

	array_for_each(pass, &reader->streamed.passes)
		totals_add(&sum, &(*pass)->queue.totals);
	result_copy(totals, size, &sum, sizeof(sum));
}

/* Without a packet a decoder loses the trace at the same stage, and knows how to say so. */
int cst_packet_reader_explain_empty(const struct cst_packet_reader *reader,
				    struct cst_error **error)
{
	const struct cst_record *records;
	struct cst_decoder *decoder;
	ssize_t count;

	array_for_each(pass, &reader->streamed.passes)
		if ((*pass)->has_packets)
			return 0;
	if (reader->pass.has_packets)
		return 0;
	decoder = cst_decoder_new(reader->capture, NULL, error);
	if (!decoder)
		return -1;
	do
		count = cst_decoder_read(decoder, &records, error);
	while (count > 0);
	if (count == 0)
		cst_decoder_explain_empty(decoder, CST_ALL_SOURCES, error);
	cst_decoder_free(decoder);
	return -1;
}
