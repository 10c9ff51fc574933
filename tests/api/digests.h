/* SPDX-License-Identifier: Apache-2.0 */
/* What the programs share that hold one way of reading against another. */
#pragma once

#include <cstrace/decoder.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition, place) check(condition, #condition, place)

static struct cst_error *error;

static inline void check(bool holds, const char *claim, uint64_t place)
{
	if (holds)
		return;
	fprintf(stderr, "at %" PRIu64 ", this is false: %s\n%s\n", place, claim,
		error ? cst_error_message(error) : "");
	exit(1);
}

static inline uint64_t mix(uint64_t digest, uint64_t value)
{
	return ((digest << 5 | digest >> 59) ^ value) * 0x9e3779b97f4a7c15;
}

static inline uint64_t mix_text(uint64_t digest, const char *text)
{
	for (; text && *text; text++)
		digest = mix(digest, (uint8_t)*text);
	return digest;
}

static inline uint64_t digest_record(const struct cst_decoder *decoder,
				     const struct cst_record *record)
{
	uint64_t digest = mix(mix(mix(1, record->kind), record->flags), record->source);
	const struct cst_block *block;

	switch (record->kind) {
	case CST_RECORD_RANGE:
		block = cst_decoder_block(decoder, record->block);
		digest = mix(mix(digest, (uintptr_t)block->image), block->offset);
		return mix(mix(digest, record->instruction_count), record->address);
	case CST_RECORD_GAP:
		return mix(digest, record->event->gap.reason);
	case CST_RECORD_CONTEXT:
		digest = mix(digest, record->event->context.core.level);
		return mix(mix(digest, record->event->context.tid), record->event->context.execs);
	case CST_RECORD_EXCEPTION:
		return mix(digest, record->event->exception.number);
	case CST_RECORD_SOFTWARE:
		return mix(digest, record->event->software.value);
	case CST_RECORD_TIMESTAMP:
	case CST_RECORD_CYCLES:
	case CST_RECORD_ADDRESS:
		return mix(digest, record->value);
	default:
		return digest;
	}
}
