/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/packet.h>

#include "decoder/api/packet-fields.h"
#include "decoder/api/source-bytes.h"
#include "decoder/protocol/parser.h"

/* Skipped bytes, then an incomplete packet, then the loss that cut it short. */
enum { QUEUE_SIZE = 4 };

struct entry {
	struct cst_packet packet;
	uint8_t bytes[CST_PACKET_MAX_BYTES];
	struct field_list fields;
};

struct cst_packet_reader {
	const struct cst_capture *capture;
	size_t fragment, route; /* the next pass is over this source of this fragment's buffer */
	size_t source;
	bool is_in_pass, has_synced;
	bool follows_loss; /* which no entry has shown yet */
	uint64_t finished_bytes;

	struct parser parser;
	const uint8_t *unparsed;
	size_t unparsed_size;
	uint8_t packet_bytes[MAX_PACKET_SIZE];

	/* A run of skipped bytes waits here for its end, so that it is listed as one. */
	struct entry queue[QUEUE_SIZE];
	size_t queued, lent;
	bool is_skipping, has_skipped_trace;

	uint64_t packets;
	struct cst_totals totals;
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

static struct entry *add_entry(struct cst_packet_reader *reader, const char *name, uint64_t offset,
			       size_t size)
{
	struct entry *entry = &reader->queue[reader->queued++];

	entry->fields.count = 0;
	entry->packet = (struct cst_packet){
		.name = name,
		.offset = offset,
		.size = size,
		.bytes = entry->bytes,
		.fields = entry->fields.items,
		.source = reader->source,
		.fragment = reader->fragment,
	};
	return entry;
}

static void add_element(struct cst_packet_reader *reader, struct entry *entry,
			const struct element *element)
{
	reader->totals.syncs += element->kind == ELEMENT_SYNC;
	reader->totals.messages += element->kind == ELEMENT_SOFTWARE;
	if (element->kind == ELEMENT_GAP)
		reader->totals.gaps[element->number]++;
	fields_add_element(&entry->fields, element);
}

static void add_gap(struct cst_packet_reader *reader, struct entry *entry,
		    enum cst_gap_reason reason, const char *why)
{
	struct element gap = { .kind = ELEMENT_GAP, .number = reason, .text = why };

	entry->packet.is_skipped = true;
	add_element(reader, entry, &gap);
}

static void add_loss(struct cst_packet_reader *reader, uint64_t offset, enum cst_gap_reason reason,
		     const char *why)
{
	add_gap(reader, add_entry(reader, "lost", offset, 0), reason, why);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	while (size && !bytes[size - 1])
		size--;
	return !size;
}

/* @piece holds the packet's first bytes. */
static void skip(struct cst_packet_reader *reader, const struct packet *packet, uint64_t offset,
		 const uint8_t *piece)
{
	size_t known = MIN(packet->used, (uint32_t)MAX_PACKET_SIZE);
	struct entry *entry = &reader->queue[0];

	if (!reader->is_skipping)
		add_entry(reader, "padding", offset, 0)->packet.is_skipped = true;
	reader->is_skipping = true;
	if (entry->packet.size < CST_PACKET_MAX_BYTES)
		memcpy(entry->bytes + entry->packet.size, piece,
		       MIN(known, CST_PACKET_MAX_BYTES - entry->packet.size));
	entry->packet.size += packet->used;
	reader->has_skipped_trace |= !is_zero(piece, known);
}

static void end_skipping(struct cst_packet_reader *reader)
{
	struct entry *entry = &reader->queue[0];

	if (!reader->is_skipping)
		return;
	fields_add(&entry->fields, "bytes", CST_FIELD_DECIMAL, entry->packet.size);
	if (reader->has_skipped_trace)
		entry->packet.name = "unsynchronised";
	if (reader->has_skipped_trace && !reader->has_synced) {
		add_gap(reader, entry, CST_GAP_WRAPPED, "trace before the first sync point");
		reader->follows_loss = false;
	}
	/* Half a byte, which the next packet shows. */
	if (!entry->packet.size)
		reader->queued = 0;
	reader->is_skipping = reader->has_skipped_trace = false;
}

/* Some elements only serve the follower, or repeat the packet's name. */
static bool is_worth_listing(const struct cst_packet_reader *reader, const struct element *element,
			     size_t element_count)
{
	if (element->kind == ELEMENT_COMMIT)
		return reader->parser.protocol != &etm3_protocol;
	return element->kind != ELEMENT_TRACE_ON || element_count > 1;
}

static void add_packet(struct cst_packet_reader *reader, const struct packet *packet,
		       uint64_t offset, const element_list *elements)
{
	struct entry *entry;

	end_skipping(reader);
	if (reader->follows_loss)
		add_loss(reader, offset, CST_GAP_WRAPPED, "the sink overwrote older trace");
	entry = add_entry(reader, packet->name, offset, packet->size);
	entry->packet.is_skipped = packet->is_skipped;
	entry->packet.bytes = reader->packet_bytes;
	if (packet->label)
		fields_add(&entry->fields, packet->label, CST_FIELD_HEX, packet->value);
	for (size_t i = 0; i < elements->count; i++)
		if (is_worth_listing(reader, &elements->items[i], elements->count))
			add_element(reader, entry, &elements->items[i]);
	reader->packets += !packet->is_skipped;
	reader->has_synced = true;
	reader->follows_loss = false;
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
	if (packet.is_skipped && !elements.count)
		skip(reader, &packet, offset, reader->packet_bytes);
	else
		add_packet(reader, &packet, offset, &elements);
	return true;
}

static void start_parser(struct cst_packet_reader *reader)
{
	struct flow_rules rules;

	parser_init(&reader->parser, &reader->capture->sources.items[reader->source].public.unit,
		    &rules);
	reader->has_synced = false;
}

static void stop_parser(struct cst_packet_reader *reader)
{
	const struct parser *parser = &reader->parser;
	struct packet held = { .used = parser->held_count };
	uint64_t offset = source_bytes_offset(&reader->bytes, held.used);
	struct entry *entry;

	if (held.used && (!reader->has_synced || is_zero(parser->held, held.used))) {
		skip(reader, &held, offset, parser->held);
		held.used = 0;
	}
	end_skipping(reader);
	if (!held.used)
		return;
	entry = add_entry(reader, "incomplete", offset, held.used);
	memcpy(entry->bytes, parser->held, held.used);
	add_gap(reader, entry, CST_GAP_TRUNCATED, "the trace ends inside a packet");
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

		if (!reader->route && needs_census(buffer) &&
		    source_bytes_census(&reader->bytes, capture, fragment, &reader->census, error) <
			    0)
			return -1;
		while (reader->route < buffer->sources.count) {
			const struct source *source;

			reader->source = buffer->sources.items[reader->route++];
			source = &capture->sources.items[reader->source];
			if (!is_wanted(reader, buffer, source))
				continue;
			source_bytes_start(&reader->bytes, capture, fragment,
					   source->public.trace_id);
			start_parser(reader);
			reader->follows_loss = fragment->wrapped;
			reader->is_in_pass = true;
			return 1;
		}
		reader->route = 0;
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
		stop_parser(reader);
		if (reader->has_synced)
			add_loss(reader, source_bytes_position(bytes), CST_GAP_WRAPPED,
				 "the sink marked a break in the trace");
		start_parser(reader);
		return 0;
	}
	result = source_bytes_fill(bytes, error);
	if (result > 0) {
		reader->unparsed = bytes->output;
		reader->unparsed_size = bytes->output_size;
		reader->totals.bytes += bytes->output_size;
	} else if (result == 0) {
		stop_parser(reader);
		if (bytes->fragment->truncated && reader->has_synced)
			add_loss(reader, source_bytes_position(bytes), CST_GAP_TRUNCATED,
				 "later trace was dropped");
		reader->is_in_pass = false;
	}
	return MIN(result, 0);
}

int cst_packet_reader_next(struct cst_packet_reader *reader, const struct cst_packet **packet,
			   struct cst_error **error)
{
	struct entry *entry;

	if (reader->lent == reader->queued)
		reader->lent = reader->queued = 0;
	while (!reader->queued || reader->is_skipping) {
		int result = reader->is_in_pass ? 1 : start_pass(reader, error);

		if (result <= 0)
			return result;
		if (!parse_packet(reader) && refill(reader, error) < 0)
			return -1;
	}
	entry = &reader->queue[reader->lent++];
	entry->packet.field_count = entry->fields.count;
	*packet = &entry->packet;
	return 1;
}

double cst_packet_reader_progress(const struct cst_packet_reader *reader)
{
	double total = (double)cst_capture_trace_bytes(reader->capture);
	double done = (double)reader->finished_bytes;

	if (reader->is_in_pass) {
		const struct fragment *fragment = reader->bytes.fragment;
		size_t passes = reader->capture->buffers.items[fragment->buffer].sources.count;

		done += (double)((reader->route - 1) * fragment->size +
				 reader->bytes.fragment_used) /
			(double)passes;
	}
	return done < total ? done / total : 1;
}

void cst_packet_reader_totals(const struct cst_packet_reader *reader, struct cst_totals *totals)
{
	*totals = reader->totals;
}

/* Without a packet a decoder loses the trace at the same stage, and knows how to say so. */
int cst_packet_reader_explain_empty(const struct cst_packet_reader *reader,
				    struct cst_error **error)
{
	const struct cst_record *records;
	struct cst_decoder *decoder;
	ssize_t count;

	if (reader->packets)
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
