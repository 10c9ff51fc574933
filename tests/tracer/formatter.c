/* SPDX-License-Identifier: Apache-2.0 */
#include "formatter.h"

enum { FLAGS = 15, FRAMES_PER_ID = 8 };

static void put_slot(struct formatter *formatter, uint8_t byte, unsigned int flag)
{
	formatter->frame[formatter->slot] = byte;
	formatter->frame[FLAGS] |= flag << formatter->slot / 2;
	if (++formatter->slot == FLAGS) {
		fwrite_unlocked(formatter->frame, 1, sizeof(formatter->frame), formatter->file);
		formatter->frame[FLAGS] = formatter->slot = 0;
		formatter->frames++;
	}
}

static void put_data(struct formatter *formatter, uint8_t byte)
{
	if (formatter->slot % 2 == 0)
		put_slot(formatter, byte & 0xfe, byte & 1);
	else
		put_slot(formatter, byte, 0);
}

/* An ID needs an even slot, so it may go before the last byte, flagged to take effect late. */
static void put_id(struct formatter *formatter, uint8_t id)
{
	if (formatter->slot % 2 == 0) {
		put_slot(formatter, id << 1 | 1, 0);
	} else {
		unsigned int slot = --formatter->slot;
		uint8_t last = formatter->frame[slot] | (formatter->frame[FLAGS] >> slot / 2 & 1);

		put_slot(formatter, id << 1 | 1, 1);
		put_data(formatter, last);
	}
	formatter->id = id;
}

void formatter_put(struct formatter *formatter, uint8_t id, uint8_t byte)
{
	if (id != formatter->id || (formatter->slot == 0 && formatter->frames % FRAMES_PER_ID == 0))
		put_id(formatter, id);
	put_data(formatter, byte);
}

void formatter_flush(struct formatter *formatter)
{
	if (formatter->slot != 0)
		put_id(formatter, 0);
	while (formatter->slot != 0)
		put_data(formatter, 0);
	formatter->id = 0;
}
