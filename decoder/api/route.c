/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/api/route.h"

#include "decoder/api/pipeline.h"

/* Every decode cuts a fragment into the same pieces, wherever it starts. */
static uint64_t piece_start(uint64_t offset)
{
	return offset - offset % PIECE_SIZE;
}

struct place *route_starts(const struct cst_capture *capture, uint64_t tail_bytes)
{
	struct place *starts = calloc(capture->buffers.count + 1, sizeof(*starts));
	cleanup_free uint64_t *kept = calloc(capture->buffers.count + 1, sizeof(*kept));

	if (!starts || !kept) {
		free(starts);
		return NULL;
	}
	for (size_t i = capture->fragments.count; tail_bytes && i--;) {
		const struct fragment *fragment = &capture->fragments.items[i];
		uint64_t wanted = MIN(tail_bytes - kept[fragment->buffer], fragment->size);

		if (kept[fragment->buffer] < tail_bytes)
			starts[fragment->buffer] =
				(struct place){ i, piece_start(fragment->size - wanted) };
		kept[fragment->buffer] += wanted;
	}
	return starts;
}

struct place route_from(const struct route *route, size_t fragment)
{
	for (; fragment < route->capture->fragments.count; fragment++) {
		uint32_t buffer = route->capture->fragments.items[fragment].buffer;
		struct place start = route->starts[buffer];

		if (route_has_buffer(route, buffer) && fragment >= start.fragment)
			return fragment == start.fragment ? start : (struct place){ fragment, 0 };
	}
	return route_end(route);
}

struct place route_advance(const struct route *route, struct place from, uint64_t bytes,
			   bool may_split)
{
	for (uint64_t gone = 0; gone < bytes && place_is_before(from, route_end(route));) {
		uint64_t left = route->capture->fragments.items[from.fragment].size - from.offset;

		/* A fragment's start needs no warming up, so go a little further to reach one. */
		if (may_split && left > bytes + bytes / 2) {
			if (!gone)
				from.offset += piece_start(bytes);
			break;
		}
		gone += left + 1;
		from = route_from(route, from.fragment + 1);
	}
	return from;
}
