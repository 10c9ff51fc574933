/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds where ITM packets start without a sync packet. It follows every place in a packet that the
 * first byte could have. Wrong ones meet an impossible header or fall into step with the right one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A set of places. Bit n, from 0 to 4, stands for n bytes of payload before the next header. */
enum {
	ITM_AT_HEADER = 1 << 0,
	ITM_IN_PAYLOAD = 0xf << 1,
	ITM_IN_NUMBER = 1 << 5, /* in a payload that ends at a byte with bit 7 clear */
	ITM_IN_SYNC = 1 << 6,
	ITM_ANYWHERE = (1 << 7) - 1,
};

/* Whether the architecture gives @header a meaning. Zero starts a sync, and does not count. */
bool itm_is_header(uint8_t header);
/* The places that remain possible once @byte has passed. */
uint8_t itm_places_after(uint8_t places, uint8_t byte);

/* Whether @header selects a page of stimulus ports past the 32 that a Cortex-M has. */
static inline bool itm_is_high_page(uint8_t header)
{
	return (header & 0x8f) == 0x08 && header != 0x08;
}

/* Of a stimulus or DWT packet, and 0 for any other. */
static inline unsigned int itm_payload_size(uint8_t header)
{
	return (1U << (header & 0x03)) / 2;
}
