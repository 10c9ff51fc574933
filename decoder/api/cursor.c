/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/api/cursor.h"

/* After a sync point, this many elements bring the context, the time and an address. */
enum { SETTLING_ELEMENTS = 64 };

void cursor_free(struct cursor *cursor)
{
	pipeline_free(&cursor->pipeline);
}

static const struct fragment *fragment_of(const struct cursor *cursor)
{
	return &cursor->route->capture->fragments.items[cursor->place.fragment];
}

void cursor_seek(struct cursor *cursor, const struct route *route, struct place place)
{
	cursor->route = route;
	cursor->place = place;
	cursor->is_in_fragment = false;
}

static void enter_fragment(struct cursor *cursor)
{
	const struct route *route = cursor->route;
	const struct cst_capture *capture = route->capture;
	const struct source *source = &capture->sources.items[route->source];
	const struct fragment *fragment = fragment_of(cursor);
	struct follower *follower = &cursor->pipeline.follower;

	pipeline_start(&cursor->pipeline, &source->public.unit,
		       capture->buffers.items[fragment->buffer].framing, source->public.trace_id,
		       cursor->place.offset);
	follower->around = (struct surroundings){
		.processes = source->processes,
		.selection = &capture->selection,
		.clock = &capture->clock,
		.window = fragment->window,
		.tid = fragment->tid,
		.stream = exec_marks_stream(cursor->place.fragment, route->source),
	};
	/* The marks count from the fragment's first byte. */
	if (!cursor->place.offset &&
	    exec_marks_cover(&capture->exec_marks, follower->around.stream))
		follower->around.exec_marks = &capture->exec_marks;
	follower->source = route->source;
	follower->marks_time = route->order == MERGE_BY_TIME;
	cursor->is_in_fragment = true;
}

static int start_fragment(struct cursor *cursor, struct workbench *bench, struct batch *batch,
			  struct cst_error **error)
{
	enter_fragment(cursor);
	if (cursor->route->order == MERGE_BY_FRAGMENT && !batch_mark(batch, cursor->place.fragment))
		return error_no_memory(error);
	if (!fragment_of(cursor)->wrapped || cursor->place.offset)
		return 0;
	return pipeline_lose(&cursor->pipeline, bench, CST_GAP_WRAPPED,
			     "the buffer filled, and older trace was overwritten", error);
}

static int end_fragment(struct cursor *cursor, struct workbench *bench, struct cst_error **error)
{
	if (fragment_of(cursor)->truncated &&
	    pipeline_lose(&cursor->pipeline, bench, CST_GAP_TRUNCATED,
			  "the trace after this was not kept", error) < 0)
		return -1;
	return pipeline_end(&cursor->pipeline, bench, error);
}

static bool chunk_lacks_source(const struct cursor *cursor)
{
	const struct route *route = cursor->route;

	return chunk_index_lacks(route->chunks, cursor->place,
				 route->capture->sources.items[route->source].public.trace_id);
}

/* Goes no further than @end. */
static int feed_piece(struct cursor *cursor, struct place end, struct workbench *bench,
		      struct batch *batch, struct cst_error **error)
{
	struct place *place = &cursor->place;
	uint64_t stop = end.fragment == place->fragment ? end.offset : fragment_of(cursor)->size;
	size_t skip = place->offset % CHUNK_SIZE, size;
	const uint8_t *bytes;
	ssize_t own;

	if (!cursor->pipeline.deframer.is_current && stop - place->offset > CHUNK_SIZE - skip &&
	    chunk_lacks_source(cursor)) {
		place->offset += CHUNK_SIZE - skip;
		return 0;
	}
	bytes = chunk_cache_get(&bench->chunks, cursor->route->capture, cursor->route->chunks,
				*place, &cursor->chunk_hint, error);
	if (!bytes)
		return -1;
	size = MIN(fragment_of(cursor)->size - place->offset, PIECE_SIZE - skip % PIECE_SIZE);
	own = pipeline_feed(&cursor->pipeline, bench, bytes, size, error);
	if (own < 0)
		return -1;
	batch->totals.bytes += own;
	place->offset += size;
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
	cursor_seek(cursor, cursor->route, route_from(cursor->route, cursor->place.fragment + 1));
}

int cursor_run(struct cursor *cursor, struct place end, struct workbench *bench,
	       struct batch *batch, size_t batch_limit, struct cst_error **error)
{
	for (;;) {
		int result = 0;

		if (cursor->is_in_fragment)
			result =
				pipeline_drain(&cursor->pipeline, bench, batch, batch_limit, error);
		if (result)
			return result;
		if (cursor->is_in_fragment && cursor->pipeline.has_ended)
			seek_next_fragment(cursor);
		if (!place_is_before(cursor->place, end))
			return 0;
		if (!cursor->is_in_fragment && has_nothing_to_give(cursor))
			seek_next_fragment(cursor);
		else if (!cursor->is_in_fragment)
			result = start_fragment(cursor, bench, batch, error);
		else if (cursor->place.offset < fragment_of(cursor)->size)
			result = feed_piece(cursor, end, bench, batch, error);
		else
			result = end_fragment(cursor, bench, error);
		if (result < 0)
			return -1;
	}
}

static bool skip_to_last_sync(struct element_queue *queue)
{
	for (size_t i = queue->ready; i-- > SETTLING_ELEMENTS;) {
		queue->first = i - SETTLING_ELEMENTS;
		if (queue->list.items[queue->first].kind == ELEMENT_SYNC)
			return true;
	}
	return false;
}

int cursor_guess(struct cursor *cursor, const struct route *route, struct place place,
		 uint64_t warm_up, struct workbench *bench, struct batch *scratch,
		 struct cst_error **error)
{
	int result;

	cursor_seek(cursor, route, place);
	cursor->place.offset -= MIN(warm_up, place.offset);
	enter_fragment(cursor);
	while (cursor->place.offset < place.offset)
		if (feed_piece(cursor, place, bench, scratch, error) < 0)
			return -1;
	if (!skip_to_last_sync(&cursor->pipeline.queue))
		return 0;
	do {
		batch_clear(scratch);
		result = pipeline_drain(&cursor->pipeline, bench, scratch, BATCH_RECORDS, error);
	} while (result > 0);
	batch_clear(scratch);
	return result < 0 ? -1 : 1;
}
