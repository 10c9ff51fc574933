/* SPDX-License-Identifier: Apache-2.0 */
/* Hands out the sources' records in one order: by the keys of their marks, and then by source. */
#include "decoder/api/decoder-private.h"

static bool comes_before(uint64_t key, const struct lane *lane, const struct lane *other)
{
	return key != other->key ? key < other->key : lane < other;
}

/* The earlier child of heap entry @parent, or 0 if it has none. */
static size_t earlier_child(const struct cst_decoder *decoder, size_t parent)
{
	struct lane *const *heap = decoder->heap.items;
	size_t child = 2 * parent + 1;

	if (child >= decoder->heap.count)
		return 0;
	return child + (child + 1 < decoder->heap.count &&
			comes_before(heap[child + 1]->key, heap[child + 1], heap[child]));
}

static void sink_first(struct cst_decoder *decoder)
{
	struct lane **heap = decoder->heap.items, *lane = heap[0];
	size_t at = 0, child;

	for (; (child = earlier_child(decoder, at)) && !comes_before(lane->key, lane, heap[child]);
	     at = child)
		heap[at] = heap[child];
	heap[at] = lane;
}

static int fill_batch(struct cst_decoder *decoder, struct lane *lane, struct cst_error **error)
{
	struct place end = route_end(&lane->route);
	int result;

	if (lane->is_between_stretches && decoder->crew)
		crew_next_stretch(decoder->crew, lane, &decoder->bench);
	else if (lane->is_between_stretches)
		lane->stretch_end = end;
	/* After a stretch that was decoded ahead, this only finds whether it was finished. */
	result = cursor_run(&lane->cursor, lane->stretch_end, &decoder->bench, &lane->batch,
			    MAX((size_t)BATCH_RECORDS, lane->batch.records.count + 1), error);
	lane->is_between_stretches = result == 0;
	lane->has_ended = result == 0 && !place_is_before(lane->cursor.place, end);
	return result;
}

static int refill(struct cst_decoder *decoder, struct lane *lane, struct cst_error **error)
{
	struct batch *batch = &lane->batch;

	batch_clear(batch);
	lane->next_record = lane->next_mark = 0;
	if (fill_batch(decoder, lane, error) < 0)
		return -1;
	if (!fault_list_add(&decoder->faults, batch, lane->route.source))
		return error_no_memory(error);
	batch_seal(batch);
	totals_add(&lane->totals, &batch->totals);
	lane->has_hidden |= batch->has_hidden;
	return 0;
}

static void retire_first(struct cst_decoder *decoder)
{
	struct lane *lane = decoder->heap.items[0];

	cursor_free(&lane->cursor);
	batch_free(&lane->batch);
	decoder->heap.items[0] = decoder->heap.items[--decoder->heap.count];
	sink_first(decoder);
}

/* Passes the first lane's marks for as long as it stays first. Gives where its turn ends. */
static size_t take_turn(struct cst_decoder *decoder, struct lane *lane)
{
	size_t child = earlier_child(decoder, 0);
	const struct lane *rival = child ? decoder->heap.items[child] : NULL;

	while (lane->next_mark < lane->batch.marks.count) {
		const struct mark *mark = &lane->batch.marks.items[lane->next_mark++];

		lane->key = mark->key;
		if (rival && !comes_before(mark->key, lane, rival)) {
			sink_first(decoder);
			return mark->index;
		}
	}
	return lane->batch.records.count;
}

ssize_t cst_decoder_read(struct cst_decoder *decoder, const struct cst_record **records,
			 struct cst_error **error)
{
	if (decoder->has_failed)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the decoder has already failed");
	while (decoder->heap.count) {
		struct lane *lane = decoder->heap.items[0];
		size_t first = lane->next_record;

		if (first < lane->batch.records.count ||
		    lane->next_mark < lane->batch.marks.count) {
			lane->next_record = take_turn(decoder, lane);
			if (lane->next_record == first)
				continue;
			*records = lane->batch.records.items + first;
			return lane->next_record - first;
		}
		if (lane->has_ended) {
			retire_first(decoder);
		} else if (refill(decoder, lane, error) < 0) {
			decoder->has_failed = true;
			return -1;
		}
	}
	return 0;
}
