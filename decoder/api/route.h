/* SPDX-License-Identifier: Apache-2.0 */
/* The fragments that hold one source's trace, in order. It does not change once made. */
#pragma once

#include "decoder/api/chunks.h"

enum merge_order { MERGE_NONE, MERGE_BY_FRAGMENT, MERGE_BY_TIME };

struct route {
	const struct cst_capture *capture;
	const struct chunk_index *chunks;
	struct place *starts; /* by buffer: where decoding begins */
	uint8_t *buffers; /* a bit for each that holds this source */
	uint16_t source;
	enum merge_order order;
};

/* For each buffer, the place that leaves about @tail_bytes of it, or all of it for 0. */
struct place *route_starts(const struct cst_capture *capture, uint64_t tail_bytes);

/* The start of the first fragment on the route from @fragment on, or the end. */
struct place route_from(const struct route *route, size_t fragment);
/* About @bytes further on. It lies within a fragment only if @may_split. */
struct place route_advance(const struct route *route, struct place from, uint64_t bytes,
			   bool may_split);

static inline bool place_is_before(struct place a, struct place b)
{
	return a.fragment != b.fragment ? a.fragment < b.fragment : a.offset < b.offset;
}

static inline bool route_has_buffer(const struct route *route, uint32_t buffer)
{
	return BIT(route->buffers[buffer / 8], buffer % 8);
}

static inline struct place route_end(const struct route *route)
{
	return (struct place){ route->capture->fragments.count, 0 };
}

static inline bool route_starts_fragment(const struct route *route, struct place place)
{
	return place.offset == route_from(route, place.fragment).offset;
}
