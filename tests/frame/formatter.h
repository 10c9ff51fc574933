/* SPDX-License-Identifier: Apache-2.0 */
/* Mixes sources into formatter frames, changing between them at random. */
#pragma once

#include "common/util/array.h"
#include "tests/unit.h"

struct formatter_source {
	uint8_t id;
	const uint8_t *bytes;
	size_t size;
};

struct formatter {
	struct formatter_source *sources, *current; /* which is NULL for padding */
	size_t source_count;
	uint64_t seed;
	unsigned int mean_run;
};

static inline bool formatter_has_bytes(const struct formatter *formatter)
{
	for (size_t i = 0; i < formatter->source_count; i++)
		if (formatter->sources[i].size)
			return true;
	return false;
}

static inline uint8_t formatter_take(struct formatter *formatter)
{
	struct formatter_source *source = formatter->current;

	if (!source)
		return 0;
	source->size--;
	return *source->bytes++;
}

/* Fills the half-word at @at. The last one has no room for data beside an ID. */
static inline void formatter_fill_pair(struct formatter *formatter, uint8_t *frame, int at)
{
	struct formatter_source *old = formatter->current;
	struct formatter_source *next =
		&formatter->sources[random_below(&formatter->seed, formatter->source_count)];
	bool is_last = at == 14, is_delayed;

	if (old && old->size >= 2 && random_below(&formatter->seed, formatter->mean_run)) {
		frame[at] = formatter_take(formatter);
		frame[15] |= (frame[at] & 1) << at / 2;
		frame[at] &= 0xfe;
		if (!is_last)
			frame[at + 1] = formatter_take(formatter);
		return;
	}
	next = next->size > (next == old) ? next : NULL;
	is_delayed = !is_last && old && old->size && random_below(&formatter->seed, 2);
	frame[at] = (next ? next->id : 0) << 1 | 1;
	frame[15] |= is_delayed << at / 2;
	if (is_delayed)
		frame[at + 1] = formatter_take(formatter);
	formatter->current = next;
	if (!is_delayed && !is_last)
		frame[at + 1] = formatter_take(formatter);
}

/* False once every source is used up. */
static inline bool formatter_next_frame(struct formatter *formatter, uint8_t *frame)
{
	if (!formatter_has_bytes(formatter))
		return false;
	frame[15] = 0;
	for (int at = 0; at < 16; at += 2)
		formatter_fill_pair(formatter, frame, at);
	return true;
}
