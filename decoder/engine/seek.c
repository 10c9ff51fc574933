/* SPDX-License-Identifier: Apache-2.0 */
/* Going to any position, and reading backwards through a copy of the records before it. */

#include "decoder/engine/decoder-private.h"

enum { REWIND_RECORDS = 1 << 19 };

static bool rewind_holds(const struct rewind *rewind, uint64_t position)
{
	return position - rewind->start < rewind->batch.records.count;
}

/* Whether the copy tells what comes at @position, where the merge may be elsewhere. */
static bool is_in_rewind(const struct cst_decoder *decoder, uint64_t position)
{
	return rewind_holds(&decoder->rewind, position) && position != decoder->merge.position;
}

static int move_merge(struct cst_decoder *decoder, uint64_t position, struct cst_error **error)
{
	struct merge *merge = &decoder->merge;
	const struct cst_record *records;
	bool is_first = !decoder->checkpoints;
	size_t count;

	if (is_first)
		decoder->checkpoints = &decoder->own_checkpoints;
	count = checkpoints_up_to(decoder->checkpoints, position);
	if ((is_first || position < merge->position ||
	     (count && decoder->checkpoints->positions.items[count - 1] > merge->position)) &&
	    merge_restart(decoder, count, error) < 0)
		return -1;
	while (merge->position < position) {
		ssize_t passed = merge_read(decoder, position - merge->position, &records, error);

		if (passed < 0)
			return -1;
		if (passed == 0)
			break;
	}
	return 0;
}

int seek_to(struct cst_decoder *decoder, uint64_t position, struct cst_error **error)
{
	if (rewind_holds(&decoder->rewind, position)) {
		decoder->position = position;
		return 0;
	}
	if (move_merge(decoder, position, error) < 0)
		return -1;
	decoder->position = decoder->merge.position;
	return 0;
}

static size_t count_same_source(const struct cst_record *record, ptrdiff_t step, uint64_t most)
{
	size_t count = 1;

	while (count < MIN(most, (uint64_t)BATCH_RECORDS) &&
	       record[(ptrdiff_t)count * step].source == record->source)
		count++;
	return count;
}

ssize_t seek_read(struct cst_decoder *decoder, uint64_t most, const struct cst_record **records,
		  struct cst_error **error)
{
	const struct rewind *rewind = &decoder->rewind;
	ssize_t count;

	if (UNLIKELY(is_in_rewind(decoder, decoder->position))) {
		size_t at = decoder->position - rewind->start;

		*records = rewind->batch.records.items + at;
		count = count_same_source(*records, 1, MIN(most, rewind->batch.records.count - at));
	} else if (decoder->position != decoder->merge.position &&
		   move_merge(decoder, decoder->position, error) < 0) {
		return -1;
	} else {
		count = merge_read(decoder, most, records, error);
	}
	decoder->position += MAX(count, 0);
	return count;
}

static bool has_event(const struct cst_record *record)
{
	return BIT(1 << CST_RECORD_GAP | 1 << CST_RECORD_CONTEXT | 1 << CST_RECORD_EXCEPTION |
			   1 << CST_RECORD_INSTRUMENTATION | 1 << CST_RECORD_SOFTWARE,
		   record->kind);
}

static bool copy_records(struct batch *batch, const struct cst_record *records, size_t count)
{
	if (!array_reserve(&batch->records, count))
		return false;
	for (const struct cst_record *record = records; record < records + count; record++) {
		if (has_event(record) &&
		    !array_append(&batch->events,
				  (struct batch_event){ *record->event, batch->records.count }))
			return false;
		batch->records.items[batch->records.count++] = *record;
	}
	return true;
}

/* From a checkpoint if there is one in reach, so that nothing is decoded in vain. */
static uint64_t rewind_start(const struct cst_decoder *decoder, uint64_t end)
{
	size_t count = decoder->checkpoints ? checkpoints_up_to(decoder->checkpoints, end - 1) : 0;

	return MAX(count ? decoder->checkpoints->positions.items[count - 1] : 0,
		   end - MIN(end, (uint64_t)REWIND_RECORDS));
}

static int copy_up_to(struct cst_decoder *decoder, uint64_t end, struct cst_error **error)
{
	struct rewind *rewind = &decoder->rewind;

	rewind->start = rewind_start(decoder, end);
	if (move_merge(decoder, rewind->start, error) < 0)
		return -1;
	if (!array_extend_to(&rewind->contexts, decoder->capture->sources.count))
		return error_no_memory(error);
	array_for_each(each, &decoder->selected)
		rewind->contexts.items[(*each)->fragments.source] = merge_context(decoder, *each);
	while (decoder->merge.position < end) {
		const struct cst_record *records;
		ssize_t count = merge_read(decoder, end - decoder->merge.position, &records, error);

		if (count <= 0)
			return error_set(error, CST_ERROR_BAD_INPUT,
					 "the trace has changed since it was opened");
		if (!copy_records(&rewind->batch, records, count))
			return error_no_memory(error);
	}
	batch_seal(&rewind->batch);
	return 0;
}

ssize_t seek_read_back(struct cst_decoder *decoder, const struct cst_record **records,
		       struct cst_error **error)
{
	struct rewind *rewind = &decoder->rewind;
	size_t end, count;

	if (!decoder->position)
		return 0;
	if (!rewind_holds(rewind, decoder->position - 1)) {
		batch_clear(&rewind->batch);
		if (copy_up_to(decoder, decoder->position, error) < 0)
			return -1;
	}
	end = decoder->position - rewind->start;
	count = count_same_source(rewind->batch.records.items + end - 1, -1, end);
	*records = rewind->batch.records.items + end - count;
	decoder->position -= count;
	return count;
}

struct known_context seek_context(const struct cst_decoder *decoder, size_t source)
{
	const struct rewind *rewind = &decoder->rewind;
	const struct cst_context *context;

	if (decoder->position == decoder->merge.position)
		return merge_context(decoder, &decoder->sources[source]);
	context = batch_last_context(&rewind->batch, source, decoder->position - rewind->start);
	return context ? (struct known_context){ *context, true } : rewind->contexts.items[source];
}
