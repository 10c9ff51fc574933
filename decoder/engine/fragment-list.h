/* SPDX-License-Identifier: Apache-2.0 */
/* The fragments that hold one source's trace, in order.  It is fixed once decoding starts. */
#pragma once

#include "decoder/engine/chunks.h"

enum merge_order { MERGE_NONE, MERGE_BY_FRAGMENT, MERGE_BY_TIME };

struct fragment_list {
	const struct cst_capture *capture;
	const struct chunk_index *chunks;
	struct trace_position *starts; /* by buffer: where decoding begins */
	bool has_end; /* decoding stops at @end, short of the last fragment's */
	struct trace_position end;
	uint8_t *buffers; /* a bit for each that holds this source */
	uint16_t source;
	enum merge_order order;
	uint8_t detail; /* enum flow_detail */
	bool skips_time;
};

/* For each buffer, the place that leaves about @tail_bytes of it, or all of it for 0. */
struct trace_position *fragment_list_starts(const struct cst_capture *capture, uint64_t tail_bytes);

/* Leaves out what lies before @start, and from @end on. */
void fragment_list_narrow(struct fragment_list *fragments, struct trace_position start,
			  struct trace_position end);
/* The start of the first fragment in the list from @fragment on, or the end. */
struct trace_position fragment_list_from(const struct fragment_list *fragments, size_t fragment);
/* About @bytes further on. It lies within a fragment only if @may_split. */
struct trace_position fragment_list_advance(const struct fragment_list *fragments,
					    struct trace_position from, uint64_t bytes,
					    bool may_split);

static inline bool position_is_before(struct trace_position a, struct trace_position b)
{
	return a.fragment != b.fragment ? a.fragment < b.fragment : a.offset < b.offset;
}

static inline bool fragment_list_has_buffer(const struct fragment_list *fragments, uint32_t buffer)
{
	return BIT(fragments->buffers[buffer / 8], buffer % 8);
}

static inline struct trace_position fragment_list_end(const struct fragment_list *fragments)
{
	return fragments->has_end
		       ? fragments->end
		       : (struct trace_position){ fragments->capture->fragments.count, 0 };
}

static inline bool fragment_list_starts_fragment(const struct fragment_list *fragments,
						 struct trace_position position)
{
	return position.offset == fragment_list_from(fragments, position.fragment).offset;
}
