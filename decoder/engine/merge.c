/* SPDX-License-Identifier: Apache-2.0 */
/* Hands out the sources' records in one order: by the keys of their marks, and then by source. */
#include "decoder/engine/decoder-private.h"

static bool comes_before(uint64_t key, const struct source_decoder *source,
			 const struct source_decoder *other)
{
	return key != other->key ? key < other->key : source < other;
}

/* The earlier child of heap entry @parent, or 0 if it has none. */
static size_t earlier_child(const struct cst_decoder *decoder, size_t parent)
{
	struct source_decoder *const *heap = decoder->heap.items;
	size_t child = 2 * parent + 1;

	if (child >= decoder->heap.count)
		return 0;
	return child + (child + 1 < decoder->heap.count &&
			comes_before(heap[child + 1]->key, heap[child + 1], heap[child]));
}

static void sink_first(struct cst_decoder *decoder)
{
	struct source_decoder **heap = decoder->heap.items, *source = heap[0];
	size_t at = 0, child;

	for (; (child = earlier_child(decoder, at)) &&
	       !comes_before(source->key, source, heap[child]);
	     at = child)
		heap[at] = heap[child];
	heap[at] = source;
}

static int fill_batch(struct cst_decoder *decoder, struct source_decoder *source,
		      struct cst_error **error)
{
	struct trace_position end = fragment_list_end(&source->fragments);
	int result;

	if (source->is_between_stretches && decoder->pool)
		worker_pool_next_stretch(decoder->pool, source, &decoder->scratch);
	else if (source->is_between_stretches)
		source->stretch_end = end;
	/* After a stretch that was decoded ahead, this only finds whether it was finished. */
	result = cursor_run(&source->cursor, source->stretch_end, &decoder->scratch, &source->batch,
			    MAX((size_t)BATCH_RECORDS, source->batch.records.count + 1), error);
	source->is_between_stretches = result == 0;
	source->has_ended = result == 0 && !position_is_before(source->cursor.position, end);
	return result;
}

static int refill(struct cst_decoder *decoder, struct source_decoder *source,
		  struct cst_error **error)
{
	struct batch *batch = &source->batch;

	batch_clear(batch);
	source->next_record = source->next_mark = 0;
	if (fill_batch(decoder, source, error) < 0)
		return -1;
	if (!fault_list_add(&decoder->faults, batch, source->fragments.source))
		return error_no_memory(error);
	batch_seal(batch);
	totals_add(&source->totals, &batch->totals);
	source->has_hidden |= batch->has_hidden;
	return 0;
}

static void retire_first(struct cst_decoder *decoder)
{
	struct source_decoder *source = decoder->heap.items[0];

	cursor_free(&source->cursor);
	batch_free(&source->batch);
	decoder->heap.items[0] = decoder->heap.items[--decoder->heap.count];
	sink_first(decoder);
}

/* Passes the first source's marks for as long as it stays first. Gives where its turn ends. */
static size_t take_turn(struct cst_decoder *decoder, struct source_decoder *source)
{
	size_t child = earlier_child(decoder, 0);
	const struct source_decoder *rival = child ? decoder->heap.items[child] : NULL;

	while (source->next_mark < source->batch.marks.count) {
		const struct merge_mark *mark = &source->batch.marks.items[source->next_mark++];

		source->key = mark->key;
		if (rival && !comes_before(mark->key, source, rival)) {
			sink_first(decoder);
			return mark->index;
		}
	}
	return source->batch.records.count;
}

ssize_t cst_decoder_read(struct cst_decoder *decoder, const struct cst_record **records,
			 struct cst_error **error)
{
	if (decoder->has_failed)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the decoder has already failed");
	while (decoder->heap.count) {
		struct source_decoder *source = decoder->heap.items[0];
		size_t first = source->next_record;

		if (first < source->batch.records.count ||
		    source->next_mark < source->batch.marks.count) {
			source->next_record = take_turn(decoder, source);
			if (source->next_record == first)
				continue;
			*records = source->batch.records.items + first;
			return source->next_record - first;
		}
		if (source->has_ended) {
			retire_first(decoder);
		} else if (refill(decoder, source, error) < 0) {
			decoder->has_failed = true;
			return -1;
		}
	}
	return 0;
}
