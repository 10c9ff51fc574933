/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/trial.h"

#include "decoder/protocol/parser.h"

enum {
	IDS_TRIED = 8, /* the busiest ones */
	FLUSH_ID = 0x7b,
	TRIGGER_ID = 0x7d,
};

static bool is_bad_packet(const element_list *elements)
{
	array_for_each(element, elements)
		if (element->kind == ELEMENT_GAP && element->number == CST_GAP_BAD_PACKET)
			return true;
	return false;
}

static void parse(struct trial *trial, const struct cst_unit *unit, const uint8_t *bytes,
		  size_t size)
{
	struct element room[MAX_PACKET_ELEMENTS];
	element_list elements = { room, 0, COUNT_OF(room) };
	uint8_t copy[MAX_PACKET_SIZE];
	struct flow_rules rules;
	struct parser parser;
	struct packet packet;

	parser_init(&parser, unit, &rules);
	while (parser_next_packet(&parser, &bytes, &size, &packet, copy, &elements)) {
		if (is_bad_packet(&elements)) {
			trial->faults++;
		} else if (!packet.is_skipped) {
			trial->syncs += strcmp(packet.name, "a-sync") == 0;
			trial->packet_bytes += packet.used;
		}
		elements.count = 0;
	}
}

static void try_source(struct trial *trial, const struct sample *sample, uint8_t trace_id,
		       uint8_t *output)
{
	struct deframer deframer;

	deframer_init(&deframer, trial->framing, trace_id, 0);
	for (size_t at = trial->start; at < sample->size;) {
		struct deframed run =
			deframer_run(&deframer, sample->bytes + at, sample->size - at, output);

		parse(trial, sample->units[trace_id], output, run.produced);
		trial->faults += run.barrier && trial->framing != CST_FRAMING_MEMORY;
		at += run.used;
	}
}

static uint8_t busiest_id(const struct frame_census *census)
{
	uint8_t busiest = FIRST_TRACE_ID;

	for (unsigned int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++)
		if (census->bytes[id] > census->bytes[busiest])
			busiest = id;
	return busiest;
}

/* Bytes that are not frames scatter over every ID, the reserved ones included. */
static bool is_orderly(const struct frame_census *census)
{
	uint64_t usable = 0, reserved = 0, events = 0;

	for (unsigned int id = FIRST_TRACE_ID; id < TRACE_ID_COUNT; id++) {
		if (id <= LAST_TRACE_ID)
			usable += census->bytes[id];
		else if (id == FLUSH_ID || id == TRIGGER_ID)
			events += census->bytes[id];
		else
			reserved += census->bytes[id];
	}
	return usable > 256 * reserved && usable > 4 * events;
}

int trial_run(struct trial *trial, const struct sample *sample, struct cst_error **error)
{
	cleanup_free uint8_t *output = malloc(sample->size + DEFRAMER_SLACK);
	struct frame_census census;

	if (!output)
		return error_no_memory(error);
	if (trial->framing == CST_FRAMING_NONE) {
		try_source(trial, sample, 0, output);
		return 0;
	}
	frame_census_init(&census, trial->framing);
	frame_census_add(&census, sample->bytes + trial->start, sample->size - trial->start);
	trial->is_orderly = is_orderly(&census);
	for (size_t id = FIRST_TRACE_ID; id < TRACE_ID_COUNT; id++)
		trial->ids += census.bytes[id] > 0;
	for (int tried = 0; tried < IDS_TRIED && census.bytes[busiest_id(&census)];) {
		uint8_t id = busiest_id(&census);

		census.bytes[id] = 0;
		if (sample->units[id]) {
			try_source(trial, sample, id, output);
			tried++;
		}
	}
	return 0;
}
