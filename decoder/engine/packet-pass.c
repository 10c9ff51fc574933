/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/packet-pass.h"

/* False once the bytes at hand are used up. */
static bool parse_packet(struct packet_pass *pass)
{
	struct element items[MAX_PACKET_ELEMENTS];
	element_list elements = { items, 0, COUNT_OF(items) };
	size_t back = pass->unparsed_size + pass->parser.held_count;
	uint64_t offset = source_bytes_offset(&pass->bytes, back);
	struct packet packet;

	if (!parser_next_packet(&pass->parser, &pass->unparsed, &pass->unparsed_size, &packet,
				pass->packet_bytes, &elements))
		return false;
	packet_queue_add(&pass->queue, &packet, offset, pass->packet_bytes, &elements);
	pass->has_packets |= !packet.is_skipped;
	return true;
}

static void start_parser(struct packet_pass *pass, bool follows_loss)
{
	const struct source *source = &pass->bytes.capture->sources.items[pass->queue.source];

	parser_init_listing(&pass->parser, &source->public.unit);
	if (follows_loss)
		parser_lose_place(&pass->parser);
	pass->queue.has_synced = false;
}

/* @why is NULL unless trace was lost here. */
static void stop_parser(struct packet_pass *pass, enum cst_gap_reason reason, const char *why)
{
	const struct parser *parser = &pass->parser;

	packet_queue_end(&pass->queue, source_bytes_offset(&pass->bytes, parser->held_count),
			 parser->held, parser->held_count);
	if (why && pass->queue.has_synced)
		packet_queue_add_loss(&pass->queue, source_bytes_position(&pass->bytes), reason,
				      why);
}

static int refill(struct packet_pass *pass, struct cst_error **error)
{
	struct source_bytes *bytes = &pass->bytes;
	int result;

	if (bytes->ends_at_barrier) {
		bytes->ends_at_barrier = false;
		stop_parser(pass, CST_GAP_WRAPPED, "the sink marked a break in the trace");
		start_parser(pass, true);
		return 0;
	}
	result = source_bytes_fill(bytes, error);
	if (result > 0) {
		pass->unparsed = bytes->output;
		pass->unparsed_size = bytes->output_size;
		pass->queue.totals.bytes += bytes->output_size;
	} else if (result == 0) {
		stop_parser(pass, CST_GAP_TRUNCATED,
			    bytes->fragment->truncated ? "later trace was dropped" : NULL);
		pass->is_running = false;
	}
	return MIN(result, 0);
}

static void start(struct packet_pass *pass, const struct cst_capture *capture,
		  const struct fragment *fragment, size_t source)
{
	source_bytes_start(&pass->bytes, capture, fragment,
			   capture->sources.items[source].public.trace_id);
	pass->queue.source = source;
	pass->queue.follows_loss = fragment->wrapped;
	pass->is_running = true;
	start_parser(pass, fragment->wrapped);
	if (fragment->follows_damage)
		packet_queue_add_damage(&pass->queue, source_bytes_position(&pass->bytes),
					DAMAGED_FRAMES);
}

void packet_pass_start(struct packet_pass *pass, const struct cst_capture *capture, size_t fragment,
		       size_t source)
{
	pass->queue.fragment = fragment;
	start(pass, capture, &capture->fragments.items[fragment], source);
}

void packet_pass_start_open(struct packet_pass *pass, const struct cst_capture *capture,
			    size_t source)
{
	static const struct fragment empty;

	start(pass, capture, &empty, source);
}

void packet_pass_break(struct packet_pass *pass)
{
	struct deframer *deframer = &pass->bytes.deframer;

	/* What the parser holds is part of the loss. */
	pass->parser.held_count = 0;
	stop_parser(pass, CST_GAP_BAD_PACKET, NULL);
	deframer_init(deframer, deframer->framing, deframer->wanted_id, 0);
	start_parser(pass, true);
	packet_queue_add_damage(&pass->queue, source_bytes_position(&pass->bytes), DAMAGED_FRAMES);
}

static bool is_hungry(const struct packet_pass *pass)
{
	return pass->awaits_bytes && !pass->bytes.ends_at_barrier &&
	       pass->bytes.input_used == pass->bytes.input_size;
}

int packet_pass_next(struct packet_pass *pass, const struct cst_packet **packet,
		     struct cst_error **error)
{
	while (!(*packet = packet_queue_take(&pass->queue))) {
		if (!pass->is_running)
			return 0;
		if (parse_packet(pass))
			continue;
		if (is_hungry(pass))
			return 0;
		if (refill(pass, error) < 0)
			return -1;
	}
	return 1;
}
