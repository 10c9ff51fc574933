/* SPDX-License-Identifier: Apache-2.0 */
/* Decodes the sequel of a streamed capture, on one thread: each slice goes to every source in turn.
 */
#include "decoder/engine/decoder-private.h"

static int lose(struct cst_decoder *decoder, struct source_decoder *source, bool is_damage,
		struct cst_error **error)
{
	struct pipeline *pipeline = &source->cursor.pipeline;
	struct deframer *deframer = &pipeline->parser.deframer;

	deframer_init(deframer, deframer->framing, deframer->wanted_id, 0);
	return pipeline_lose(
		pipeline, &decoder->scratch, is_damage ? CST_GAP_BAD_PACKET : CST_GAP_WRAPPED,
		is_damage ? DAMAGED_FRAMES : "trace before the first whole packet", error);
}

static int start_source(struct cst_decoder *decoder, size_t index, struct cst_error **error)
{
	const struct cst_capture *capture = decoder->capture;
	struct source_decoder *source = &decoder->sources[index];

	if (!source->fragments.capture && decoder_add_source(decoder, index, NULL, error) < 0)
		return -1;
	decoder->merge.heap.count = 0;
	source->fragments.buffers[0] = 1;
	source->fragments.order = MERGE_NONE;
	cursor_enter(&source->cursor, &source->fragments);
	if (!sequel_has_missed(capture->sequel, &capture->sources.items[index].public))
		return 0;
	return lose(decoder, source, false, error);
}

static int next_piece(struct cst_decoder *decoder, struct cst_error **error)
{
	struct streaming *streaming = &decoder->streaming;
	struct sequel *sequel = decoder->capture->sequel;
	struct trace_piece *piece = &streaming->piece;
	int result = sequel->next(sequel, piece, error);

	streaming->has_ended = result == 0;
	if (result <= 0)
		return result;
	worker_pool_free(TAKE(decoder->pool));
	streaming->first = piece->first_source;
	streaming->end = MAX(streaming->end, streaming->first);
	for (; streaming->end < decoder->capture->sources.count; streaming->end++)
		if (start_source(decoder, streaming->end, error) < 0)
			return -1;
	for (size_t i = streaming->first;
	     (piece->follows_loss || piece->follows_damage) && i < streaming->end; i++)
		if (lose(decoder, &decoder->sources[i], piece->follows_damage, error) < 0)
			return -1;
	return 0;
}

static int next_slice(struct cst_decoder *decoder, struct cst_error **error)
{
	struct streaming *streaming = &decoder->streaming;

	if (!streaming->piece.bytes.size && next_piece(decoder, error) < 0)
		return -1;
	streaming->slice = span_first(streaming->piece.bytes, PIECE_SIZE);
	streaming->piece.bytes = span_from(streaming->piece.bytes, PIECE_SIZE);
	streaming->current = streaming->first;
	return 0;
}

static int feed(struct cst_decoder *decoder, struct source_decoder *source,
		struct cst_error **error)
{
	const struct streaming *streaming = &decoder->streaming;
	struct pipeline *pipeline = &source->cursor.pipeline;
	ssize_t own;

	if (streaming->has_ended)
		return pipeline_end(pipeline, &decoder->scratch, error);
	own = pipeline_feed(pipeline, &decoder->scratch, streaming->slice.bytes,
			    streaming->slice.size, error);
	source->totals.bytes += MAX(own, 0);
	return own < 0 ? -1 : 0;
}

/* Fills the current source's batch, and moves on to the next source once the slice is used up. */
static int decode_slice(struct cst_decoder *decoder, struct source_decoder *source,
			struct cst_error **error)
{
	struct streaming *streaming = &decoder->streaming;
	struct batch *batch = &source->batch;
	int is_full;

	batch_clear(batch);
	if (!streaming->is_fed && feed(decoder, source, error) < 0)
		return -1;
	is_full = pipeline_drain(&source->cursor.pipeline, &decoder->scratch, batch, BATCH_RECORDS,
				 error);
	if (is_full < 0)
		return -1;
	streaming->is_fed = is_full;
	streaming->current += !is_full;
	batch_seal(batch);
	totals_add(&source->totals, &batch->totals);
	source->has_hidden |= batch->has_hidden;
	return fault_list_add(&decoder->faults, batch, source->fragments.source)
		       ? 0
		       : error_no_memory(error);
}

ssize_t streamed_read(struct cst_decoder *decoder, const struct cst_record **records,
		      struct cst_error **error)
{
	struct streaming *streaming = &decoder->streaming;

	for (;;) {
		struct source_decoder *source = &decoder->sources[streaming->current];

		if (streaming->current < streaming->end) {
			if (decode_slice(decoder, source, error) < 0)
				return -1;
			*records = source->batch.records.items;
			if (source->batch.records.count)
				return (ssize_t)source->batch.records.count;
		} else if (streaming->has_ended) {
			return 0;
		} else if (next_slice(decoder, error) < 0) {
			return -1;
		}
	}
}
