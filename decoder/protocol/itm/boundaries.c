/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/protocol/itm/boundaries.h"

#include "decoder/protocol/itm/itm.h"

static bool is_dwt_header(unsigned int discriminator, unsigned int size)
{
	switch (discriminator) {
	case CST_DWT_COUNTER:
	case CST_DWT_PMU_OVERFLOW:
		return size == 1;
	case CST_DWT_EXCEPTION:
		return size == 2;
	case CST_DWT_PC_SAMPLE:
		return size != 2;
	default:
		return discriminator >= CST_DWT_FIRST_ADDRESS && discriminator < CST_DWT_END;
	}
}

bool itm_is_header(uint8_t header)
{
	if (itm_payload_size(header))
		return !(header & 0x04) || is_dwt_header(header >> 3, itm_payload_size(header));
	if (header & 0x08)
		return !(header & 0x84); /* the port page is the only extension packet */
	if (header & 0x04)
		return header == ITM_GLOBAL_TIME_LOW || header == ITM_GLOBAL_TIME_HIGH;
	return header && (header & 0xc0) != 0x80;
}

static uint8_t place_after_header(uint8_t header)
{
	if (!itm_is_header(header))
		return header ? 0 : ITM_IN_SYNC;
	if (itm_payload_size(header))
		return 1 << itm_payload_size(header);
	return header & 0x80 ? ITM_IN_NUMBER : ITM_AT_HEADER;
}

uint8_t itm_places_after(uint8_t places, uint8_t byte)
{
	uint8_t next = (places & ITM_IN_PAYLOAD) >> 1;

	if (places & ITM_AT_HEADER)
		next |= place_after_header(byte);
	if (places & ITM_IN_NUMBER)
		next |= byte & 0x80 ? ITM_IN_NUMBER : ITM_AT_HEADER;
	if (places & ITM_IN_SYNC && !(byte & 0x7f))
		next |= byte ? ITM_AT_HEADER : ITM_IN_SYNC;
	return next ?: ITM_ANYWHERE;
}
