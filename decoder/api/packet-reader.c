/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/packet.h>

#include "common/util/sized.h"
#include "decoder/engine/packet-queue.h"
#include "decoder/engine/source-bytes.h"
#include "decoder/input/id-census.h"
#include "decoder/protocol/parser.h"

struct cst_packet_reader {
	const struct cst_capture *capture;
	size_t fragment,
		fragments; /* the next pass is over this source of this fragment's buffer */
	bool is_in_pass, has_packets;
	uint64_t finished_bytes;

	struct parser parser;
	const uint8_t *unparsed;
	size_t unparsed_size;
	uint8_t packet_bytes[MAX_PACKET_SIZE];

	struct packet_queue queue;
	struct frame_census census;
	struct source_bytes bytes;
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
	free(reader);
}

/* False once the bytes at hand are used up. */
static bool parse_packet(struct cst_packet_reader *reader)
{
	struct element items[MAX_PACKET_ELEMENTS];
	element_list elements = { items, 0, COUNT_OF(items) };
	size_t back = reader->unparsed_size + reader->parser.held_count;
	uint64_t offset = source_bytes_offset(&reader->bytes, back);
	struct packet packet;

	if (!parser_next_packet(&reader->parser, &reader->unparsed, &reader->unparsed_size, &packet,
				reader->packet_bytes, &elements))
		return false;
	packet_queue_add(&reader->queue, &packet, offset, reader->packet_bytes, &elements);
	reader->has_packets |= !packet.is_skipped;
	return true;
}

static void start_parser(struct cst_packet_reader *reader, bool follows_loss)
{
	const struct source *source = &reader->capture->sources.items[reader->queue.source];

	parser_init_listing(&reader->parser, &source->public.unit);
	if (follows_loss)
		parser_lose_place(&reader->parser);
	reader->queue.has_synced = false;
}

/* @why is NULL unless trace was lost here. */
static void stop_parser(struct cst_packet_reader *reader, enum cst_gap_reason reason,
			const char *why)
{
	const struct parser *parser = &reader->parser;

	packet_queue_end(&reader->queue, source_bytes_offset(&reader->bytes, parser->held_count),
			 parser->held, parser->held_count);
	if (why && reader->queue.has_synced)
		packet_queue_add_loss(&reader->queue, source_bytes_position(&reader->bytes), reason,
				      why);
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

		if (!reader->fragments && needs_census(buffer) &&
		    id_census_take(capture, fragment, UINT64_MAX, &reader->census, error) < 0)
			return -1;
		while (reader->fragments < buffer->sources.count) {
			size_t index = buffer->sources.items[reader->fragments++];
			const struct source *source = &capture->sources.items[index];

			if (!is_wanted(reader, buffer, source))
				continue;
			source_bytes_start(&reader->bytes, capture, fragment,
					   source->public.trace_id);
			reader->queue.source = index;
			reader->queue.fragment = reader->fragment;
			reader->queue.follows_loss = fragment->wrapped;
			reader->is_in_pass = true;
			start_parser(reader, fragment->wrapped);
			if (fragment->follows_damage)
				packet_queue_add_damage(&reader->queue,
							source_bytes_position(&reader->bytes),
							DAMAGED_FRAMES);
			return 1;
		}
		reader->fragments = 0;
		reader->finished_bytes += fragment->size;
	}
	return 0;
}

static int refill(struct cst_packet_reader *reader, struct cst_error **error)
{
	struct source_bytes *bytes = &reader->bytes;
	int result;

	if (bytes->ends_at_barrier) {
		bytes->ends_at_barrier = false;
		stop_parser(reader, CST_GAP_WRAPPED, "the sink marked a break in the trace");
		start_parser(reader, true);
		return 0;
	}
	result = source_bytes_fill(bytes, error);
	if (result > 0) {
		reader->unparsed = bytes->output;
		reader->unparsed_size = bytes->output_size;
		reader->queue.totals.bytes += bytes->output_size;
	} else if (result == 0) {
		stop_parser(reader, CST_GAP_TRUNCATED,
			    bytes->fragment->truncated ? "later trace was dropped" : NULL);
		reader->is_in_pass = false;
	}
	return MIN(result, 0);
}

int cst_packet_reader_next(struct cst_packet_reader *reader, const struct cst_packet **packet,
			   struct cst_error **error)
{
	while (!(*packet = packet_queue_take(&reader->queue))) {
		int result = reader->is_in_pass ? 1 : start_pass(reader, error);

		if (result <= 0)
			return result;
		if (!parse_packet(reader) && refill(reader, error) < 0)
			return -1;
	}
	return 1;
}

double cst_packet_reader_progress(const struct cst_packet_reader *reader)
{
	double total = (double)cst_capture_trace_bytes(reader->capture);
	double done = (double)reader->finished_bytes;

	if (reader->is_in_pass) {
		const struct fragment *fragment = reader->bytes.fragment;
		size_t passes = reader->capture->buffers.items[fragment->buffer].sources.count;

		done += (double)((reader->fragments - 1) * fragment->size +
				 reader->bytes.fragment_used) /
			(double)passes;
	}
	return done < total ? done / total : 1;
}

void cst_packet_reader_totals_sized(const struct cst_packet_reader *reader,
				    struct cst_totals *totals, size_t size)
{
	result_copy(totals, size, &reader->queue.totals, sizeof(*totals));
}

/* Without a packet a decoder loses the trace at the same stage, and knows how to say so. */
int cst_packet_reader_explain_empty(const struct cst_packet_reader *reader,
				    struct cst_error **error)
{
	const struct cst_record *records;
	struct cst_decoder *decoder;
	ssize_t count;

	if (reader->has_packets)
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
