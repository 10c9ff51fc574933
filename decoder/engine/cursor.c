/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/engine/cursor.h"

/* After a sync point, this many elements bring the context, the time and an address. */
enum { SETTLING_ELEMENTS = 64 };

void cursor_free(struct cursor *cursor)
{
	pipeline_free(&cursor->pipeline);
}

static const struct fragment *fragment_of(const struct cursor *cursor)
{
	return &cursor->fragments->capture->fragments.items[cursor->position.fragment];
}

void cursor_seek(struct cursor *cursor, const struct fragment_list *fragments,
		 struct trace_position position)
{
	cursor->fragments = fragments;
	cursor->position = position;
	cursor->is_in_fragment = false;
}

static void enter_fragment(struct cursor *cursor)
{
	const struct fragment_list *fragments = cursor->fragments;
	const struct cst_capture *capture = fragments->capture;
	const struct source *source = &capture->sources.items[fragments->source];
	const struct fragment *fragment = fragment_of(cursor);
	struct follower *follower = &cursor->pipeline.follower;

	pipeline_start(&cursor->pipeline, &source->public.unit,
		       capture->buffers.items[fragment->buffer].framing, cursor->position.offset);
	follower->fragment = (struct fragment_context){
		.processes = source->processes,
		.selection = &capture->selection,
		.clock = &capture->clock,
		.window = fragment->window,
		.tid = fragment->tid,
		.idle_name = source->idle_name[0] ? source->idle_name : NULL,
		.stream = exec_marks_stream(cursor->position.fragment, fragments->source),
	};
	/* The marks count from the fragment's first byte. */
	if (!cursor->position.offset &&
	    exec_marks_cover(&capture->exec_marks, follower->fragment.stream))
		follower->fragment.exec_marks = &capture->exec_marks;
	follower->source = fragments->source;
	follower->detail = fragments->detail;
	follower->skips_time = fragments->skips_time;
	follower->marks_time = fragments->order == MERGE_BY_TIME;
	cursor->is_in_fragment = true;
}

void cursor_enter(struct cursor *cursor, const struct fragment_list *fragments)
{
	cursor_seek(cursor, fragments, (struct trace_position){ 0, 0 });
	enter_fragment(cursor);
}

static int start_fragment(struct cursor *cursor, struct worker_scratch *scratch,
			  struct batch *batch, struct cst_error **error)
{
	enter_fragment(cursor);
	if (cursor->fragments->order == MERGE_BY_FRAGMENT &&
	    !batch_mark(batch, cursor->position.fragment))
		return error_no_memory(error);
	if (!fragment_of(cursor)->wrapped || cursor->position.offset)
		return 0;
	if (fragment_of(cursor)->follows_damage)
		return pipeline_lose(&cursor->pipeline, scratch, CST_GAP_BAD_PACKET, DAMAGED_FRAMES,
				     error);
	return pipeline_lose(&cursor->pipeline, scratch, CST_GAP_WRAPPED,
			     "the buffer filled, and older trace was overwritten", error);
}

static int end_fragment(struct cursor *cursor, struct worker_scratch *scratch,
			struct cst_error **error)
{
	const struct cst_capture *capture = cursor->fragments->capture;

	/* A packet that damage cut short is part of that gap. */
	if (cursor->position.fragment + 1 < capture->fragments.count &&
	    fragment_of(cursor)[1].follows_damage)
		cursor->pipeline.parser.parser.held_count = 0;
	if (fragment_of(cursor)->truncated &&
	    pipeline_lose(&cursor->pipeline, scratch, CST_GAP_TRUNCATED,
			  "the trace after this was not kept", error) < 0)
		return -1;
	return pipeline_end(&cursor->pipeline, scratch, error);
}

static bool chunk_lacks_source(const struct cursor *cursor)
{
	const struct fragment_list *fragments = cursor->fragments;

	return chunk_index_lacks(
		fragments->chunks, cursor->position,
		fragments->capture->sources.items[fragments->source].public.trace_id);
}

/* Goes no further than @end. */
static int feed_piece(struct cursor *cursor, struct trace_position end,
		      struct worker_scratch *scratch, struct batch *batch, struct cst_error **error)
{
	struct trace_position *position = &cursor->position;
	uint64_t stop = end.fragment == position->fragment ? end.offset : fragment_of(cursor)->size;
	size_t skip = position->offset % CHUNK_SIZE, size;
	const uint8_t *bytes;
	ssize_t own;

	if (!cursor->pipeline.parser.deframer.is_current &&
	    stop - position->offset > CHUNK_SIZE - skip && chunk_lacks_source(cursor)) {
		position->offset += CHUNK_SIZE - skip;
		return 0;
	}
	bytes = chunk_cache_get(&scratch->chunks, cursor->fragments->capture,
				cursor->fragments->chunks, *position, &cursor->chunk_hint, error);
	if (!bytes)
		return -1;
	size = MIN(fragment_of(cursor)->size - position->offset, PIECE_SIZE - skip % PIECE_SIZE);
	own = pipeline_feed(&cursor->pipeline, scratch, bytes, size, error);
	if (own < 0)
		return -1;
	batch->totals.bytes += own;
	position->offset += size;
	return 0;
}

/* Many sources can share many small fragments, of which each has few. */
static bool has_nothing_to_give(const struct cursor *cursor)
{
	const struct fragment *fragment = fragment_of(cursor);

	return !fragment->wrapped && !fragment->truncated && fragment->size <= CHUNK_SIZE &&
	       chunk_lacks_source(cursor);
}

static void seek_next_fragment(struct cursor *cursor)
{
	cursor_seek(cursor, cursor->fragments,
		    fragment_list_from(cursor->fragments, cursor->position.fragment + 1));
}

int cursor_run(struct cursor *cursor, struct trace_position end, struct worker_scratch *scratch,
	       struct batch *batch, size_t batch_limit, struct cst_error **error)
{
	for (;;) {
		int result = 0;

		if (cursor->is_in_fragment)
			result = pipeline_drain(&cursor->pipeline, scratch, batch, batch_limit,
						error);
		if (result)
			return result;
		if (cursor->is_in_fragment && cursor->pipeline.has_ended)
			seek_next_fragment(cursor);
		if (!position_is_before(cursor->position, end))
			return 0;
		if (!cursor->is_in_fragment && has_nothing_to_give(cursor))
			seek_next_fragment(cursor);
		else if (!cursor->is_in_fragment)
			result = start_fragment(cursor, scratch, batch, error);
		else if (cursor->position.offset < fragment_of(cursor)->size)
			result = feed_piece(cursor, end, scratch, batch, error);
		else
			result = end_fragment(cursor, scratch, error);
		if (result < 0)
			return -1;
	}
}

/* The time carries over a sync, so the last timestamp in view must be followed too. */
static bool skip_to_last_sync(struct element_queue *queue)
{
	size_t settled = queue->ready - MIN(queue->ready, (size_t)SETTLING_ELEMENTS);
	size_t stamped = queue->ready;
	bool has_sync = false;

	while (stamped && queue->list.items[stamped - 1].kind != ELEMENT_TIMESTAMP)
		stamped--;
	for (size_t i = settled; i-- > 0 && !(has_sync && (!stamped || queue->first < stamped));) {
		if (queue->list.items[i].kind == ELEMENT_SYNC) {
			queue->first = i;
			has_sync = true;
		}
	}
	return has_sync;
}

int cursor_guess(struct cursor *cursor, const struct fragment_list *fragments,
		 struct trace_position position, uint64_t warm_up, struct worker_scratch *scratch,
		 struct batch *spare, struct cst_error **error)
{
	int result;

	cursor_seek(cursor, fragments, position);
	cursor->position.offset -= MIN(warm_up, position.offset);
	enter_fragment(cursor);
	while (cursor->position.offset < position.offset)
		if (feed_piece(cursor, position, scratch, spare, error) < 0)
			return -1;
	if (!skip_to_last_sync(&cursor->pipeline.queue))
		return 0;
	do {
		batch_clear(spare);
		result = pipeline_drain(&cursor->pipeline, scratch, spare, BATCH_RECORDS, error);
	} while (result > 0);
	batch_clear(spare);
	return result < 0 ? -1 : 1;
}
