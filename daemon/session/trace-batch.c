/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/trace-batch.h"

struct trace_batch *trace_batch_new(const struct plan *plan, struct cst_error **error)
{
	CLEANUP(trace_batch_free) struct trace_batch *batch = calloc(1, sizeof(*batch));

	if (!batch) {
		error_no_memory(error);
		return NULL;
	}
	return spool_open_in_memory(&batch->spool, plan->sinks.count, error) < 0 ? NULL
										 : TAKE(batch);
}

static void free_trace(struct trace_batch *batch)
{
	array_for_each(part, &batch->parts)
		array_free(&part->bytes);
	array_free(&batch->parts);
	spool_free(&batch->spool);
}

void trace_batch_free(struct trace_batch *batch)
{
	if (!batch)
		return;
	free_trace(batch);
	free(batch);
}

void trace_batch_discard(struct trace_batch *batch)
{
	free_trace(batch);
	batch->spool.size = 0;
	batch->ends_in_loss = true;
}

uint64_t trace_batch_size(const struct trace_batch *batch)
{
	uint64_t size = batch->spool.size;

	array_for_each(part, &batch->parts)
		size += part->bytes.count;
	return size;
}

/* Writes the parts of fragment @index, which start at *@next. */
static int write_parts(const struct trace_batch *batch, size_t index, size_t *next,
		       struct manifest_fragment *fragment, struct spool *spool,
		       struct cst_error **error)
{
	for (; *next < batch->parts.count && batch->parts.items[*next].fragment == index; ++*next) {
		const struct batch_part *part = &batch->parts.items[*next];

		fragment->truncated |= part->has_lost;
		if (spool_write(spool, fragment->buffer, part->bytes.items, part->bytes.count,
				error) < 0)
			return -1;
	}
	return 0;
}

int trace_batch_write(const struct trace_batch *batch, struct spool *spool,
		      struct cst_error **error)
{
	size_t next_part = 0;

	for (size_t i = 0; i < batch->spool.fragments.count; i++) {
		struct manifest_fragment fragment = batch->spool.fragments.items[i];
		const uint8_t *bytes = batch->spool.files.items[fragment.buffer].memory.items;

		if ((batch->parts.count
			     ? write_parts(batch, i, &next_part, &fragment, spool, error)
			     : spool_write(spool, fragment.buffer, bytes + fragment.offset,
					   fragment.size, error)) < 0 ||
		    spool_end_fragment(spool, fragment, UINT64_MAX, error) < 0)
			return -1;
	}
	for (size_t sink = 0; sink < spool->files.count; sink++)
		if (batch->ends_in_loss || batch->spool.files.items[sink].has_lost)
			spool_note_loss(spool, sink);
	return 0;
}
