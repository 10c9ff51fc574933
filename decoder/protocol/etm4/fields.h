/* SPDX-License-Identifier: Apache-2.0 */
/* Atoms and addresses, which the packet-by-packet parser and the bulk one read alike. */
#pragma once

#include "common/util/macros.h"
#include "decoder/protocol/etm4/etm4.h"

/* A table that no other library can replace needs no load to find it. */
#define INTERNAL __attribute__((visibility("hidden")))

enum { ETM4_FIRST_ATOM_HEADER = 0xc0, ETM4_MOST_PACKET_ATOMS = 24 };

struct etm4_atoms {
	uint32_t bits; /* the oldest in bit 0 */
	uint32_t count;
};

/* By header. */
extern INTERNAL const struct etm4_atoms etm4_atoms[0x100];

/* The low four bits of a plain address packet's header. */
enum etm4_address_form {
	ETM4_EXACT = 0x0, /* plus the index into the history */
	ETM4_SHORT = 0x5, /* here and below, plus 1 for T32 */
	ETM4_LONG_32 = 0xa,
	ETM4_LONG_64 = 0xd,
};

/* The low two bytes of a payload stand a bit or two below their places, so they are added again. */
struct etm4_address_layout {
	uint64_t kept; /* the bits that the packet does not give */
	uint64_t given; /* the payload's bits that are part of the address */
	uint16_t added_once, added_twice;
	uint8_t base; /* the history entry that gives the other bits */
	uint8_t is_t32;
	uint64_t padding;
};

/* By form, and by bit 7 of the first payload byte, which lengthens a short address. */
extern INTERNAL const struct etm4_address_layout etm4_address_layouts[16][2];

/*
 * Of the packet, with its header; 0 if there is no such form. Each constant has a digit for each
 * form, since the next packet waits for this and a table would take longer.
 */
static inline unsigned int etm4_address_size(unsigned int form, uint64_t payload)
{
	return (BIT(payload, 7) ? 0x0990550003300111ULL : 0x0990550002200111ULL) >> 4 * form & 0xf;
}

/* @payload is the eight bytes after the header. Tables, not branches: the form is unpredictable. */
static inline uint64_t etm4_take_address(uint64_t *history, unsigned int form, uint64_t payload)
{
	const struct etm4_address_layout *layout = &etm4_address_layouts[form][BIT(payload, 7)];
	uint64_t earlier = layout->base & 1 ? history[1] : history[0], address;

	earlier = layout->base & 2 ? history[2] : earlier;
	address = (earlier & layout->kept) +
		  ((payload & layout->given) + layout->is_t32 + (payload & layout->added_once) +
		   2 * (payload & layout->added_twice));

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

/* Whether @header is that of a cycle count of format 2 or 3. */
static inline bool etm4_is_short_count(unsigned int header)
{
	return header >> 4 == 1 || header >> 1 == 6;
}

/* The cycles of such a packet. */
static inline uint32_t etm4_short_count(const struct etm4 *etm, const uint8_t *packet)
{
	return etm->cycle_threshold +
	       (BIT(packet[0], 4) ? BITS(packet[0], 1, 0) : BITS(packet[1], 3, 0));
}

/* Reads up to nine bytes from @at, which replace the last timestamp's low bits. Gives their end. */
static inline const uint8_t *etm4_take_timestamp(struct etm4 *etm, const uint8_t *at)
{
	uint64_t byte = *at++, value = (etm->timestamp & ~0x7fULL) | (byte & 0x7f);

	for (unsigned int shift = 7; UNLIKELY(BIT(byte, 7)) && shift <= 56; shift += 7) {
		uint64_t mask = shift == 56 ? 0xff : 0x7f;

		byte = *at++;
		value = (value & ~(mask << shift)) | (byte & mask) << shift;
	}
	etm->timestamp = value;
	return at;
}

/* @bytes holds MAX_PACKET_SIZE at least. */
void etm4_parse_whole(struct etm4 *etm, const uint8_t *bytes, struct packet *packet,
		      element_list *elements);
bool etm4_parse_packet(struct etm4 *etm, const uint8_t *bytes, size_t size, struct packet *packet,
		       element_list *elements);
void etm4_describe_exception(const struct etm4 *etm, struct element *exception);
