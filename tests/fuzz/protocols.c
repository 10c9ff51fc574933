/* SPDX-License-Identifier: Apache-2.0 */
/* Each protocol through the follower, over made-up code, and as a list of packets. */
#include <cstrace/stream.h>

#include "common/util/hash-map.h"
#include "decoder/engine/packet-fields.h"
#include "decoder/protocol/parser.h"
#include "tests/fuzz/fuzz.h"

/* What comes before the trace in an input. */
struct __attribute__((packed)) preamble {
	uint8_t is_ete, profile, piece_size;
	struct __attribute__((packed)) {
		uint8_t id;
		uint32_t flipped_bits; /* from those of a typical unit */
	} registers[4];
};

enum { STRETCH_BITS = 11, STRETCH_KINDS = 16, NO_CODE = 15, NO_BRANCHES = 14 };

/* Noise, with the branches of each instruction set mixed in. Most of them go a short way. */
static uint32_t word_at(uint64_t address)
{
	static const struct {
		uint32_t opcode, free_bits;
	} choices[] = {
		{ 0x14000000, 0xff },	    { 0x94000000, 0x3ff },	{ 0x54ffe000, 0x1fef },
		{ 0xd65f03c0, 0 },	    { 0xd63f0020, 0 },		{ 0x0a000000, 0xe10000ff },
		{ 0xe12fff1e, 0x20 },	    { 0x4770d000, 0x00800fff }, { 0xe800f000, 0x10fe0000 },
		{ 0xe000bf00, 0x07ff00ff }, { 0, UINT32_MAX },		{ 0, UINT32_MAX },
	};
	uint64_t choice = hash_pair(address, 1) % COUNT_OF(choices);

	return choices[choice].opcode | (hash_pair(address, 2) & choices[choice].free_bits);
}

static size_t read_code(UNUSED void *context, UNUSED const struct cst_core_state *state,
			uint64_t address, void *bytes, size_t size)
{
	uint64_t kind = (address >> STRETCH_BITS) % STRETCH_KINDS;
	uint32_t word = 0;

	if (kind == NO_CODE)
		return 0;
	size = MIN(size, (1U << STRETCH_BITS) - BITS(address, STRETCH_BITS - 1, 0));
	for (size_t i = 0; i < size; i++, address++) {
		if (kind != NO_BRANCHES && (i == 0 || address % 4 == 0))
			word = word_at(address / 4);
		((uint8_t *)bytes)[i] = word >> address % 4 * 8;
	}
	return size;
}

static uint64_t drain(struct cst_stream *stream, uint64_t digest)
{
	const struct cst_record *records;
	ssize_t count;

	while ((count = cst_stream_read(stream, &records, NULL)) > 0)
		for (const struct cst_record *record = records; record < records + count;
		     record++) {
			const struct cst_block *block = NULL;

			if (record->kind == CST_RECORD_RANGE)
				block = cst_stream_block(stream, record->block);
			digest = digest * 31 + hash_pair(record_digest(record, block),
							 record->kind | record->flags << 8);
		}
	expect(count == 0);
	return digest;
}

static uint64_t follow(struct cst_stream *stream, struct input trace, size_t piece_size)
{
	uint64_t digest = 0;

	cst_stream_reset(stream);
	while (trace.size) {
		size_t size = MIN(piece_size, trace.size);
		cleanup_free void *piece = malloc(size); /* so that a read past it is seen */

		expect(piece && input_take(&trace, piece, size));
		expect(cst_stream_feed(stream, piece, size, NULL) == 0);
		digest = drain(stream, digest);
	}
	cst_stream_finish(stream);
	return drain(stream, digest);
}

static void list_packets(const struct cst_unit *unit, struct input trace)
{
	struct element items[MAX_PACKET_ELEMENTS];
	element_list elements = { items, 0, COUNT_OF(items) };
	uint8_t copy[MAX_PACKET_SIZE];
	struct field_list fields;
	struct parser parser;
	struct packet packet;

	parser_init_listing(&parser, unit);
	while (parser_next_packet(&parser, &trace.bytes, &trace.size, &packet, copy, &elements)) {
		expect(packet.name);
		fields.count = 0;
		array_for_each(element, &elements)
			fields_add_element(&fields, element);
		elements.count = 0;
	}
}

void fuzz_protocol(enum cst_protocol protocol, struct input input)
{
	struct cst_unit unit;
	struct cst_stream_options options = { sizeof(options), &unit, CST_FRAMING_NONE, read_code,
					      NULL };
	struct cst_error *error = NULL;
	struct cst_stream *stream;
	struct preamble preamble;

	if (!input_take(&input, &preamble, sizeof(preamble)))
		return;
	cst_unit_init(&unit, protocol == CST_PROTOCOL_ETM4 && preamble.is_ete % 2 ? CST_PROTOCOL_ETE
										  : protocol);
	unit.profile = preamble.profile % (CST_PROFILE_M + 1);
	for (size_t i = 0; i < COUNT_OF(preamble.registers); i++)
		unit.registers[preamble.registers[i].id % CST_REGISTER_COUNT] ^=
			preamble.registers[i].flipped_bits;
	list_packets(&unit, input);
	stream = cst_stream_new(&options, &error);
	if (!succeeded(stream, &error))
		return;
	/* Neither the split nor the links that the first pass made may change a record. */
	expect(follow(stream, input, preamble.piece_size + 1) == follow(stream, input, SIZE_MAX));
	cst_stream_free(stream);
}
