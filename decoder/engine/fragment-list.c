/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/fragment-list.h"

#include "decoder/engine/pipeline.h"

/* Every decode cuts a fragment into the same pieces, wherever it starts. */
static uint64_t piece_start(uint64_t offset)
{
	return offset - offset % PIECE_SIZE;
}

struct trace_position *fragment_list_starts(const struct cst_capture *capture, uint64_t tail_bytes)
{
	struct trace_position *starts = calloc(capture->buffers.count + 1, sizeof(*starts));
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
				(struct trace_position){ i, piece_start(fragment->size - wanted) };
		kept[fragment->buffer] += wanted;
	}
	return starts;
}

void fragment_list_narrow(struct fragment_list *fragments, struct trace_position start,
			  struct trace_position end)
{
	for (size_t i = 0; i < fragments->capture->buffers.count; i++)
		if (position_is_before(fragments->starts[i], start))
			fragments->starts[i] = start;
	fragments->has_end = true;
	fragments->end = end;
}

static struct trace_position within(const struct fragment_list *fragments,
				    struct trace_position position)
{
	return position_is_before(position, fragment_list_end(fragments))
		       ? position
		       : fragment_list_end(fragments);
}

struct trace_position fragment_list_from(const struct fragment_list *fragments, size_t fragment)
{
	for (; fragment < fragments->capture->fragments.count; fragment++) {
		uint32_t buffer = fragments->capture->fragments.items[fragment].buffer;
		struct trace_position start = fragments->starts[buffer];

		if (fragment_list_has_buffer(fragments, buffer) && fragment >= start.fragment)
			return within(fragments, fragment == start.fragment
							 ? start
							 : (struct trace_position){ fragment, 0 });
	}
	return fragment_list_end(fragments);
}

struct trace_position fragment_list_advance(const struct fragment_list *fragments,
					    struct trace_position from, uint64_t bytes,
					    bool may_split)
{
	for (uint64_t gone = 0;
	     gone < bytes && position_is_before(from, fragment_list_end(fragments));) {
		uint64_t left =
			fragments->capture->fragments.items[from.fragment].size - from.offset;

		/* A fragment's start needs no warming up, so go a little further to reach one. */
		if (may_split && left > bytes + bytes / 2) {
			if (!gone)
				from.offset += piece_start(bytes);
			break;
		}
		gone += left + 1;
		from = fragment_list_from(fragments, from.fragment + 1);
	}
	return within(fragments, from);
}
