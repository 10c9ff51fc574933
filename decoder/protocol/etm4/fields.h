/* SPDX-License-Identifier: Apache-2.0 */
/* Atoms and addresses, which the packet-by-packet parser and the bulk one read alike. */
#pragma once

#include "common/util/macros.h"
#include "decoder/protocol/etm4/etm4.h"

enum { ETM4_FIRST_ATOM_HEADER = 0xc0, ETM4_MOST_PACKET_ATOMS = 24 };

struct etm4_atoms {
	uint32_t bits; /* the oldest in bit 0 */
	uint32_t count;
};

extern const struct etm4_atoms etm4_atoms[0x100 - ETM4_FIRST_ATOM_HEADER];

/* The low four bits of a plain address packet's header. */
enum etm4_address_form {
	ETM4_EXACT = 0x0, /* plus the index into the history */
	ETM4_SHORT = 0x5, /* here and below, plus 1 for T32 */
	ETM4_LONG_32 = 0xa,
	ETM4_LONG_64 = 0xd,
};

struct etm4_address_layout {
	uint64_t replaced; /* the bits that the packet gives */
	uint64_t whole_bytes; /* those of them that stand in place in the payload */
	uint32_t second_byte; /* the address bits of that byte */
	uint8_t size; /* of the packet, with its header; 0 if there is no such form */
	uint8_t base; /* the history entry that gives the other bits */
	uint8_t shift;
	uint8_t is_t32;
	uint64_t padding;
};

/* By form, and by bit 7 of the first payload byte, which lengthens a short address. */
extern const struct etm4_address_layout etm4_address_layouts[16][2];

static inline const struct etm4_address_layout *etm4_layout_of(unsigned int form, uint64_t payload)
{
	return &etm4_address_layouts[form][BIT(payload, 7)];
}

/* @payload is the eight bytes after the header. Tables, not branches: the form is unpredictable. */
static inline uint64_t etm4_take_address(uint64_t *history,
					 const struct etm4_address_layout *layout, uint64_t payload)
{
	uint64_t low = ((payload & 0x7f) | (payload & layout->second_byte) >> 1) << layout->shift;
	uint64_t given =
		(low & layout->replaced) | (payload & layout->whole_bytes) | layout->is_t32;
	uint64_t address = (history[layout->base] & ~layout->replaced) | given;

	history[2] = history[1];
	history[1] = history[0];
	history[0] = address;
	return address;
}

static inline void etm4_set_address(struct element *element, uint64_t address)
{
	element->flags |= ELEMENT_HAS_ADDRESS;
	element->isa = address & 1 ? CST_ISA_T32 : CST_ISA_A32;
	element->address = address & ~1ULL;
}

/* Reads up to nine bytes from @at, which replace the last timestamp's low bits. Gives their end. */
static inline const uint8_t *etm4_take_timestamp(struct etm4 *etm, const uint8_t *at,
						 struct element *element)
{
	uint64_t value = etm->timestamp;

	for (unsigned int shift = 0;; shift += 7) {
		uint64_t mask = shift == 56 ? 0xff : 0x7f, byte = *at++;

		value = (value & ~(mask << shift)) | (byte & mask) << shift;
		if (LIKELY(!BIT(byte, 7)) || shift == 56)
			break;
	}
	element->value = etm->timestamp = value;
	return at;
}

/* @bytes holds MAX_PACKET_SIZE at least. */
void etm4_parse_whole(struct etm4 *etm, const uint8_t *bytes, struct packet *packet,
		      element_list *elements);
bool etm4_parse_packet(struct etm4 *etm, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements);
void etm4_describe_exception(const struct etm4 *etm, struct element *exception);
