/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Firmware uses few kinds of packet, so a header that recurs speaks for a start, one that cannot be
 * speaks against it, and one that comes just once says nothing.
 */
#include "decoder/input/raw/itm-start.h"

#include <string.h>

#include "common/util/macros.h"
#include "decoder/protocol/itm/boundaries.h"

enum {
	REACH = 4096, /* the most bytes that are looked at */
	SYNC_SIZE = 6,
	LONGEST_PAYLOAD = 4,
	/* In bits of evidence. */
	WEIGHT_OF_SYNC = 32,
	WEIGHT_OF_FAULT = -16,
	WEIGHT_OF_HIGH_PAGE = -4,
	CLEAR_WEIGHT = 4,
};

static bool is_sync(struct span bytes, size_t at)
{
	return bytes.size - at >= SYNC_SIZE &&
	       memcmp(bytes.bytes + at, "\0\0\0\0\0\x80", SYNC_SIZE) == 0;
}

/* The start of the next packet, where a byte that is no header counts as one. */
static size_t next_packet(struct span bytes, size_t at)
{
	uint8_t places = ITM_AT_HEADER;

	if (!itm_is_header(bytes.bytes[at]))
		return at + (is_sync(bytes, at) ? SYNC_SIZE : 1);
	do
		places = itm_places_after(places, bytes.bytes[at++]);
	while (places != ITM_AT_HEADER && at < bytes.size);
	return at;
}

/* How much likelier each header is in this trace than in noise, going by its other uses. */
static void weigh_headers(struct span bytes, int *weights)
{
	unsigned int counts[UINT8_MAX + 1] = { 0 }, total = 0;

	for (size_t at = 0; at < bytes.size; at = next_packet(bytes, at), total++)
		counts[bytes.bytes[at]]++;
	for (int header = 0; header <= UINT8_MAX; header++) {
		unsigned int odds = counts[header] > 2 || (counts[header] == 2 && total < 16)
					    ? (counts[header] - 1) * (UINT8_MAX + 1) / total
					    : 0;

		weights[header] = 31 - __builtin_clz(odds | 1);
		if (!itm_is_header(header))
			weights[header] = header ? WEIGHT_OF_FAULT : WEIGHT_OF_FAULT / 4;
		else if (!odds && itm_is_high_page(header))
			weights[header] = WEIGHT_OF_HIGH_PAGE;
	}
}

size_t itm_find_start(struct span bytes)
{
	int weights[UINT8_MAX + 1], totals[REACH + 1];
	size_t best = 0;

	bytes.size = MIN(bytes.size, (size_t)REACH);
	weigh_headers(bytes, weights);
	totals[bytes.size] = 0;
	for (size_t at = bytes.size; at--;) {
		totals[at] = (is_sync(bytes, at) ? WEIGHT_OF_SYNC : weights[bytes.bytes[at]]) +
			     totals[next_packet(bytes, at)];
		if (!best || totals[at] > totals[best])
			best = at;
	}
	if (!bytes.size || totals[best] <= 0 || totals[best] < totals[0] + CLEAR_WEIGHT)
		return 0;
	/* More than the end of one packet is noise, whose last bytes can pass for a packet too. */
	if (best > LONGEST_PAYLOAD && !is_sync(bytes, best) &&
	    memcmp(bytes.bytes, bytes.bytes + 1, best - 1) != 0 &&
	    next_packet(bytes, best) < bytes.size)
		return next_packet(bytes, best);
	return best;
}
