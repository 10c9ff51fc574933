/* SPDX-License-Identifier: Apache-2.0 */
/* Takes one source's bytes out of a buffer, which may arrive in pieces of any size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <cstrace/unit.h>

enum {
	FRAME_SIZE = 16,
	TRACE_ID_COUNT = 128,
	FIRST_TRACE_ID = 1,
	LAST_TRACE_ID = 0x6f,
	FLUSH_ID = 0x7b,
	TRIGGER_ID = 0x7d,
	BARRIER_ID = 0x7f, /* no source may have it, so it shows only in syncs */
	DSTREAM_BLOCK = 512,
	DSTREAM_PAYLOAD = 504,
	/* The output needs this much more room than the input. */
	DEFRAMER_SLACK = 2 * FRAME_SIZE,
};

/* Plain data: equal deframers at one offset give equal bytes from there on. */
struct deframer {
	uint8_t framing; /* enum cst_framing */
	uint8_t wanted_id;
	bool is_current; /* the last ID seen was the wanted one */
	bool is_aligned; /* with syncs: one has shown where frames start */
	uint8_t held_count;
	uint8_t sync_length; /* how many 0xff bytes have just passed */
	uint16_t block_offset; /* within a DSTREAM block */
	uint8_t held[FRAME_SIZE]; /* the start of a frame */
};

struct deframed {
	size_t used, produced;
	bool barrier; /* it stopped after a barrier frame: the sink wrapped here */
};

/*
 * @offset is where in the buffer the first input lies. At offset 0 a frame is taken to start,
 * except in DSTREAM data; elsewhere, framings with syncs wait for a full one.
 */
void deframer_init(struct deframer *deframer, enum cst_framing framing, uint8_t trace_id,
		   uint64_t offset);
/* Uses all of @input unless it meets a barrier. */
struct deframed deframer_run(struct deframer *deframer, const uint8_t *input, size_t size,
			     uint8_t *output);

/* Sets a bit, of 128, for each ID that the whole frames among these bytes name. */
void frame_list_ids(const uint8_t *frames, size_t size, uint64_t *ids);

/* Counts the bytes under every trace ID. */
struct frame_census {
	struct deframer deframer;
	uint8_t current_id;
	bool has_id; /* since the start, or the last barrier */
	uint64_t bytes[TRACE_ID_COUNT]; /* those before the first ID count under 0 */
	uint64_t unowned; /* of those, the ones that are not zero */
	uint64_t namings[TRACE_ID_COUNT]; /* how often each ID was written */
	uint64_t flagged_frames; /* those whose last byte is not zero */
};

/* @framing must be one that has frames. */
void frame_census_init(struct frame_census *census, enum cst_framing framing);
void frame_census_add(struct frame_census *census, const uint8_t *input, size_t size);
