/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/stm/stm.h"

#include "decoder/protocol/byte-reader.h"

enum {
	STMTCSR_TIMESTAMPS = 1 << 1,
	SYNC_RUN = 21, /* nibbles of 0xf, and then a 0 */
	VERSION_BINARY = 3,
	VERSION_GRAY = 4,
};

enum action {
	RESERVED,
	NOTHING,
	MASTER,
	CHANNEL,
	DATA,
	FLAG,
	TRIGGER,
	FREQUENCY,
	PROTOCOL_VERSION,
	MASTER_ERROR,
	GLOBAL_ERROR,
};

enum { TIMED = 1 << 0, MARKED = 1 << 1 };

struct opcode {
	const char *name;
	uint8_t action;
	uint8_t nibbles; /* of payload */
	uint8_t flags;
};

/* The opcodes n, Fn and F0n. */
static const struct opcode opcodes[3][16] = {
	{
		[0x0] = { "null", NOTHING, 0, 0 },
		[0x1] = { "m8", MASTER, 2, 0 },
		[0x2] = { "merr", MASTER_ERROR, 2, 0 },
		[0x3] = { "c8", CHANNEL, 2, 0 },
		[0x4] = { "d8", DATA, 2, 0 },
		[0x5] = { "d16", DATA, 4, 0 },
		[0x6] = { "d32", DATA, 8, 0 },
		[0x7] = { "d64", DATA, 16, 0 },
		[0x8] = { "d8mts", DATA, 2, MARKED | TIMED },
		[0x9] = { "d16mts", DATA, 4, MARKED | TIMED },
		[0xa] = { "d32mts", DATA, 8, MARKED | TIMED },
		[0xb] = { "d64mts", DATA, 16, MARKED | TIMED },
		[0xc] = { "d4", DATA, 1, 0 },
		[0xd] = { "d4mts", DATA, 1, MARKED | TIMED },
		[0xe] = { "flag-ts", FLAG, 0, TIMED },
	},
	{
		[0x1] = { "m16", MASTER, 4, 0 },
		[0x2] = { "gerr", GLOBAL_ERROR, 2, 0 },
		[0x3] = { "c16", CHANNEL, 4, 0 },
		[0x4] = { "d8ts", DATA, 2, TIMED },
		[0x5] = { "d16ts", DATA, 4, TIMED },
		[0x6] = { "d32ts", DATA, 8, TIMED },
		[0x7] = { "d64ts", DATA, 16, TIMED },
		[0x8] = { "d8m", DATA, 2, MARKED },
		[0x9] = { "d16m", DATA, 4, MARKED },
		[0xa] = { "d32m", DATA, 8, MARKED },
		[0xb] = { "d64m", DATA, 16, MARKED },
		[0xc] = { "d4ts", DATA, 1, TIMED },
		[0xd] = { "d4m", DATA, 1, MARKED },
		[0xe] = { "flag", FLAG, 0, 0 },
	},
	{
		[0x0] = { "version", PROTOCOL_VERSION, 1, 0 },
		[0x1] = { "null-ts", NOTHING, 0, TIMED },
		[0x6] = { "trig", TRIGGER, 2, 0 },
		[0x7] = { "trig-ts", TRIGGER, 2, TIMED },
		[0x8] = { "freq", FREQUENCY, 8, 0 },
		[0x9] = { "freq-ts", FREQUENCY, 8, TIMED },
	},
};

/* Counts in nibbles, and gives zeros past the end. */
struct nibble_reader {
	const uint8_t *bytes;
	size_t size, used;
};

static unsigned int nibble_at(const struct nibble_reader *reader, size_t at)
{
	return at < reader->size ? reader->bytes[at / 2] >> (at % 2 * 4) & 0xf : 0;
}

/* Replaces the low nibbles of @previous. The most significant comes first. */
static uint64_t read_nibbles(struct nibble_reader *reader, unsigned int count, uint64_t previous)
{
	while (count--) {
		previous &= ~(0xfULL << 4 * count);
		previous |= (uint64_t)nibble_at(reader, reader->used++) << 4 * count;
	}
	return previous;
}

static void stm_init(UNUSED void *state, const struct cst_unit *unit, struct flow_rules *rules)
{
	rules->has_timestamps = unit->registers[CST_STMTCSR] & STMTCSR_TIMESTAMPS;
}

static const struct opcode *read_opcode(struct nibble_reader *reader)
{
	uint64_t nibble = read_nibbles(reader, 1, 0);

	if (nibble != 0xf)
		return &opcodes[0][nibble];
	nibble = read_nibbles(reader, 1, 0);
	return nibble ? &opcodes[1][nibble] : &opcodes[2][read_nibbles(reader, 1, 0)];
}

static bool read_timestamp(struct stm *stm, struct nibble_reader *reader)
{
	unsigned int length = (unsigned int)read_nibbles(reader, 1, 0);

	if (length == 0xf)
		return false;
	if (length > 12)
		length += length - 12;
	stm->timestamp = read_nibbles(reader, length, stm->timestamp);
	return true;
}

static void add_message(const struct stm *stm, const struct opcode *opcode,
			enum cst_software_kind kind, uint64_t value, element_list *elements)
{
	struct cst_software *message = &element_add(elements, ELEMENT_SOFTWARE)->software;

	message->value = value;
	message->master = stm->master;
	message->channel = stm->channel;
	message->kind = kind;
	message->bits = 4 * opcode->nibbles;
	message->is_marked = opcode->flags & MARKED;
}

static void label(struct packet *packet, const char *name, uint64_t value)
{
	packet->label = name;
	packet->value = value;
}

/* False for a bad packet. */
static bool act(struct stm *stm, const struct opcode *opcode, uint64_t value, struct packet *packet,
		element_list *elements)
{
	switch (opcode->action) {
	case NOTHING:
		return true;
	case MASTER:
		stm->master =
			(uint16_t)(opcode->nibbles == 2 ? (stm->master & 0xff00) | value : value);
		stm->channel = 0;
		label(packet, "master", stm->master);
		return true;
	case CHANNEL:
		stm->channel =
			(uint16_t)(opcode->nibbles == 2 ? (stm->channel & 0xff00) | value : value);
		label(packet, "channel", stm->channel);
		return true;
	case PROTOCOL_VERSION:
		stm->master = stm->channel = 0;
		stm->has_gray_timestamps = value == VERSION_GRAY;
		label(packet, "version", value);
		return value == VERSION_BINARY || value == VERSION_GRAY;
	case GLOBAL_ERROR:
	case MASTER_ERROR:
		if (opcode->action == GLOBAL_ERROR)
			stm->master = 0;
		stm->channel = 0;
		add_message(stm, opcode, CST_SOFTWARE_ERROR, value, elements);
		element_add_gap(elements, CST_GAP_OVERFLOW, "the STM dropped writes");
		return true;
	case DATA:
		add_message(stm, opcode, CST_SOFTWARE_DATA, value, elements);
		return true;
	case FLAG:
		add_message(stm, opcode, CST_SOFTWARE_FLAG, value, elements);
		return true;
	case TRIGGER:
		add_message(stm, opcode, CST_SOFTWARE_TRIGGER, value, elements);
		return true;
	case FREQUENCY:
		add_message(stm, opcode, CST_SOFTWARE_FREQUENCY, value, elements);
		return true;
	default:
		return false;
	}
}

static bool parse_opcode(struct stm *stm, struct nibble_reader *reader, struct packet *packet,
			 element_list *elements)
{
	const struct opcode *opcode = read_opcode(reader);
	uint64_t value = read_nibbles(reader, opcode->nibbles, 0);
	bool is_timed = opcode->flags & TIMED;

	packet->name = opcode->name;
	if ((is_timed && !read_timestamp(stm, reader)) ||
	    !act(stm, opcode, value, packet, elements))
		return false;
	if (is_timed)
		element_add(elements, ELEMENT_TIMESTAMP)->value =
			stm->has_gray_timestamps ? gray_to_binary(stm->timestamp) : stm->timestamp;
	return true;
}

/* Reads a sync, or a little of what stands before one. False if that cannot be part of one. */
static bool parse_alignment(struct stm *stm, struct nibble_reader *reader, struct packet *packet,
			    element_list *elements)
{
	size_t start = reader->used;
	size_t run = 0;

	while (run <= SYNC_RUN && nibble_at(reader, start + run) == 0xf)
		run++;
	if (run > SYNC_RUN) {
		reader->used++;
		*packet = (struct packet){ .name = "padding", .is_skipped = true };
		return true;
	}
	reader->used += run + 1;
	/* A damaged packet can swallow the start of a sync, so in sync a short one will do. */
	if (nibble_at(reader, start + run) || (run < SYNC_RUN && !stm->is_aligned)) {
		*packet = (struct packet){ .name = "unsynchronised", .is_skipped = true };
		return false;
	}
	if (run < SYNC_RUN)
		element_add_gap(elements, CST_GAP_BAD_PACKET, "a sync packet that is too short");
	packet->name = "a-sync";
	stm->is_aligned = true;
	element_add(elements, ELEMENT_SYNC);
	return true;
}

static bool stm_parse(void *state, const uint8_t *bytes, size_t size, struct packet *packet,
		      element_list *elements)
{
	size_t element_count = elements->count;
	struct nibble_reader reader;
	struct stm next;
	bool is_good;

	memcpy(&next, state, sizeof(next));
	reader = (struct nibble_reader){ bytes, 2 * size, next.is_mid_byte };
	if (next.is_aligned &&
	    (nibble_at(&reader, reader.used) & nibble_at(&reader, reader.used + 1)) != 0xf)
		is_good = parse_opcode(&next, &reader, packet, elements);
	else
		is_good = parse_alignment(&next, &reader, packet, elements);
	if (reader.used > reader.size) {
		elements->count = element_count;
		return false;
	}
	if (!is_good && next.is_aligned) {
		element_add_gap(elements, CST_GAP_BAD_PACKET, "a reserved STPv2 opcode or field");
		memset(&next, 0, sizeof(next));
		*packet = (struct packet){ .name = "bad-packet" };
	}
	next.is_mid_byte = reader.used % 2;
	memcpy(state, &next, sizeof(next));
	packet->used = (uint32_t)(reader.used / 2);
	packet->size = packet->used + next.is_mid_byte;
	return true;
}

const struct protocol stm_protocol = { .init = stm_init, .parse = stm_parse };
