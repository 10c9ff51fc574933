/* SPDX-License-Identifier: Apache-2.0 */
#include "formatter.h"

#include <string.h>

enum { FLAGS = FRAME_BYTES - 1, PADDING_ID = 0, NO_ID = 0xff, FRAMES_BETWEEN_IDS = 16 };

static void advance(struct formatter *formatter)
{
	if (++formatter->fill < FLAGS)
		return;
	formatter->emit(formatter);
	memset(formatter->frame, 0, FRAME_BYTES);
	formatter->fill = 0;
	/* The ID is repeated so that a wrapped buffer can be read. */
	if (++formatter->frame_count % FRAMES_BETWEEN_IDS == 0)
		formatter->id = NO_ID;
}

static void put_id(struct formatter *formatter, uint8_t id)
{
	uint8_t *frame = formatter->frame;
	unsigned even = formatter->fill & ~1u, flag = 1 << even / 2;

	/* An ID takes an even byte. Data there moves up, and the flag delays the change past it. */
	if (formatter->fill & 1) {
		frame[even + 1] = frame[even] | !!(frame[FLAGS] & flag);
		frame[FLAGS] |= flag;
	}
	frame[even] = id << 1 | 1;
	formatter->id = id;
	advance(formatter);
}

static void put_data(struct formatter *formatter, uint8_t byte)
{
	unsigned at = formatter->fill;

	if (at & 1) {
		formatter->frame[at] = byte;
	} else {
		formatter->frame[at] = byte & 0xfe;
		formatter->frame[FLAGS] |= (byte & 1) << at / 2;
	}
	advance(formatter);
}

void formatter_put(struct formatter *formatter, uint8_t id, uint8_t byte)
{
	while (id != formatter->id)
		put_id(formatter, id);
	put_data(formatter, byte);
}

void formatter_flush(struct formatter *formatter)
{
	if (formatter->fill)
		put_id(formatter, PADDING_ID);
	while (formatter->fill)
		put_data(formatter, 0);
}
