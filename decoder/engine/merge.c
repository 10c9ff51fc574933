/* SPDX-License-Identifier: Apache-2.0 */
/* Hands out the sources' records in one order: by the keys of their marks, and then by source. */
#include "decoder/engine/decoder-private.h"

enum {
	/* A seek decodes up to about this many records, and a checkpoint takes room for each
	   source. */
	CHECKPOINT_RECORDS = 1 << 18,
	CHECKPOINT_RECORDS_FOR_A_SOURCE = 1 << 14,
	/* Restart points lie between stretches, which are no longer than this for one thread. */
	SEEKABLE_STRETCH = 8 * PIECE_SIZE,
	/* Most reads after a seek are short, and would be over before other threads had started. */
	RECORDS_WORTH_A_POOL = 1 << 21,
};

static bool comes_before(uint64_t key, const struct source_decoder *source,
			 const struct source_decoder *other)
{
	return key != other->key ? key < other->key : source < other;
}

/* The earlier child of heap entry @parent, or 0 if it has none. */
static size_t earlier_child(const struct cst_decoder *decoder, size_t parent)
{
	struct source_decoder *const *heap = decoder->merge.heap.items;
	size_t child = 2 * parent + 1;

	if (child >= decoder->merge.heap.count)
		return 0;
	return child + (child + 1 < decoder->merge.heap.count &&
			comes_before(heap[child + 1]->key, heap[child + 1], heap[child]));
}

static void sink(struct cst_decoder *decoder, size_t at)
{
	struct source_decoder **heap = decoder->merge.heap.items, *source = heap[at];
	size_t child;

	for (; (child = earlier_child(decoder, at)) &&
	       !comes_before(source->key, source, heap[child]);
	     at = child)
		heap[at] = heap[child];
	heap[at] = source;
}

static bool gathers_checkpoints(const struct cst_decoder *decoder)
{
	return decoder->checkpoints == &decoder->own_checkpoints;
}

static int start_stretch(struct cst_decoder *decoder, struct source_decoder *source,
			 struct cst_error **error)
{
	struct trace_position from = source->cursor.position;

	if (gathers_checkpoints(decoder) &&
	    restart_search_try(&source->restarts, &source->cursor, &decoder->scratch, error) < 0)
		return -1;
	if (decoder->pool)
		worker_pool_next_stretch(decoder->pool, source, &decoder->scratch);
	else if (decoder->checkpoints)
		source->stretch_end =
			fragment_list_advance(&source->fragments, from, SEEKABLE_STRETCH, true);
	else
		source->stretch_end = fragment_list_end(&source->fragments);
	source->restarts.bytes_since_try +=
		source->stretch_end.offset - MIN(from.offset, source->stretch_end.offset);
	return 0;
}

static int fill_batch(struct cst_decoder *decoder, struct source_decoder *source,
		      struct cst_error **error)
{
	int result;

	if (source->is_between_stretches && start_stretch(decoder, source, error) < 0)
		return -1;
	/* After a stretch that was decoded ahead, this only finds whether it was finished. */
	result = cursor_run(&source->cursor, source->stretch_end, &decoder->scratch, &source->batch,
			    MAX((size_t)BATCH_RECORDS, source->batch.records.count + 1), error);
	source->is_between_stretches = result == 0;
	source->has_ended =
		result == 0 &&
		!position_is_before(source->cursor.position, fragment_list_end(&source->fragments));
	return result;
}

/* The context after the first @count records of the source's batch. */
static struct known_context context_after(const struct source_decoder *source, size_t count)
{
	const struct cst_context *context =
		batch_last_context(&source->batch, source->fragments.source, count);

	return context ? (struct known_context){ *context, true } : source->context;
}

struct known_context merge_context(const struct cst_decoder *decoder,
				   const struct source_decoder *source)
{
	const struct merge *merge = &decoder->merge;
	bool is_held = merge->held_count && merge->held->source == source->fragments.source;

	return context_after(source, source->next_record - (is_held ? merge->held_count : 0));
}

static void pass_batch(const struct cst_decoder *decoder, struct source_decoder *source)
{
	struct batch *batch = &source->batch;

	if (decoder->checkpoints) {
		source->context = context_after(source, batch->records.count);
		source->restarts.reached.records += batch->records.count;
		source->restarts.reached.marks += batch->marks.count;
		source->restarts.records_since_try += batch->records.count;
	}
	batch_clear(batch);
	source->next_record = source->next_mark = 0;
}

static int refill(struct cst_decoder *decoder, struct source_decoder *source,
		  struct cst_error **error)
{
	struct batch *batch = &source->batch;

	pass_batch(decoder, source);
	if (fill_batch(decoder, source, error) < 0)
		return -1;
	batch_seal(batch);
	/* A narrowed decoder counts what it lends. */
	if (decoder->narrowing.end)
		batch->totals = (struct cst_totals){ .bytes = batch->totals.bytes,
						     .syncs = batch->totals.syncs };
	if (!fault_list_add(&decoder->faults, batch, source->fragments.source))
		return error_no_memory(error);
	totals_add(&source->totals, &batch->totals);
	source->has_hidden |= batch->has_hidden;
	return 0;
}

static void retire_first(struct cst_decoder *decoder)
{
	struct source_decoder *source = decoder->merge.heap.items[0];

	pass_batch(decoder, source);
	cursor_free(&source->cursor);
	batch_free(&source->batch);
	decoder->merge.heap.items[0] = decoder->merge.heap.items[--decoder->merge.heap.count];
	sink(decoder, 0);
}

/* Passes the first source's marks for as long as it stays first. Gives where its turn ends. */
static size_t take_turn(struct cst_decoder *decoder, struct source_decoder *source)
{
	size_t child = earlier_child(decoder, 0);
	const struct source_decoder *rival = child ? decoder->merge.heap.items[child] : NULL;

	while (source->next_mark < source->batch.marks.count) {
		const struct merge_mark *mark = &source->batch.marks.items[source->next_mark++];

		source->key = mark->key;
		if (rival && !comes_before(mark->key, source, rival)) {
			sink(decoder, 0);
			return mark->index;
		}
	}
	return source->batch.records.count;
}

static ssize_t next_turn(struct cst_decoder *decoder, const struct cst_record **records,
			 struct cst_error **error)
{
	while (decoder->merge.heap.count) {
		struct source_decoder *source = decoder->merge.heap.items[0];
		size_t first = source->next_record;

		if (first < source->batch.records.count ||
		    source->next_mark < source->batch.marks.count) {
			source->next_record = take_turn(decoder, source);
			if (source->next_record == first)
				continue;
			*records = source->batch.records.items + first;
			return source->next_record - first;
		}
		if (source->has_ended)
			retire_first(decoder);
		else if (refill(decoder, source, error) < 0)
			return -1;
	}
	return 0;
}

static bool take_checkpoint_if_due(struct cst_decoder *decoder)
{
	struct checkpoints *own = &decoder->own_checkpoints;
	uint64_t last = own->positions.count ? own->positions.items[own->positions.count - 1] : 0;

	if (decoder->merge.position <
	    last + MAX((size_t)CHECKPOINT_RECORDS,
		       decoder->selected.count * CHECKPOINT_RECORDS_FOR_A_SOURCE))
		return true;
	if (!array_reserve(&own->states, decoder->selected.count) ||
	    !array_append(&own->positions, decoder->merge.position))
		return false;
	array_for_each(each, &decoder->selected) {
		struct source_checkpoint *state = &own->states.items[own->states.count++];

		*state = (*each)->restarts.reached;
		state->records += (*each)->next_record;
		state->marks += (*each)->next_mark;
		state->key = (*each)->key;
	}
	return true;
}

static int prepare_turn(struct cst_decoder *decoder, struct cst_error **error)
{
	if (gathers_checkpoints(decoder) && !take_checkpoint_if_due(decoder))
		return error_no_memory(error);
	if (decoder->pool || decoder->jobs < 2 || !decoder->merge.heap.count ||
	    decoder->merge.position < decoder->merge.pool_from)
		return 0;
	decoder->pool = worker_pool_new(decoder->selected.items, decoder->selected.count,
					decoder->jobs, &decoder->blocks, error);
	return decoder->pool ? 0 : -1;
}

ssize_t merge_read(struct cst_decoder *decoder, uint64_t most, const struct cst_record **records,
		   struct cst_error **error)
{
	struct merge *merge = &decoder->merge;
	ssize_t count;

	if (!merge->held_count) {
		count = prepare_turn(decoder, error) ?: next_turn(decoder, &merge->held, error);
		if (count <= 0)
			return count;
		merge->held_count = count;
	}
	count = MIN(merge->held_count, most);
	*records = merge->held;
	merge->held += count;
	merge->held_count -= count;
	merge->position += count;
	return count;
}

/* A follower owes a context record wherever its state is not what it last told. */
static struct known_context context_of(const struct cursor *cursor)
{
	const struct flow_state *state = &cursor->pipeline.follower.state;
	const struct thread_context *thread = &state->thread;

	return (struct known_context){
		{ state->core, thread->pid, thread->tid, thread->execs, thread->name },
		cursor->is_in_fragment && !state->is_context_due && !thread->is_hidden
	};
}

static int restart_source(struct cst_decoder *decoder, struct source_decoder *source,
			  struct source_checkpoint wanted, struct cst_error **error)
{

	if (restart_point_enter(wanted.restart, &source->cursor, &decoder->scratch, &source->batch,
				error) < 0)
		return -1;
	batch_clear(&source->batch);
	source->restarts = (struct restart_search){ .reached.restart = wanted.restart };
	source->context = context_of(&source->cursor);
	source->stretch_end = source->cursor.position;
	source->is_between_stretches = true;
	source->has_ended = false;
	source->next_record = source->next_mark = 0;
	source->key = wanted.key;
	while (wanted.records > source->batch.records.count ||
	       wanted.marks > source->batch.marks.count) {
		wanted.records -= MIN(wanted.records, source->batch.records.count);
		wanted.marks -= MIN(wanted.marks, source->batch.marks.count);
		if (source->has_ended)
			return error_set(error, CST_ERROR_BAD_INPUT,
					 "the trace has changed since it was opened");
		if (refill(decoder, source, error) < 0)
			return -1;
	}
	source->next_record = wanted.records;
	source->next_mark = wanted.marks;
	return 0;
}

int merge_restart(struct cst_decoder *decoder, size_t count, struct cst_error **error)
{
	const struct checkpoints *checkpoints = decoder->checkpoints;
	struct merge *merge = &decoder->merge;

	worker_pool_free(TAKE(decoder->pool));
	merge->position = count ? checkpoints->positions.items[count - 1] : 0;
	merge->pool_from = count ? merge->position + RECORDS_WORTH_A_POOL : 0;
	merge->held_count = merge->heap.count = 0;
	for (size_t i = 0; i < decoder->selected.count; i++) {
		struct source_decoder *source = decoder->selected.items[i];
		struct source_checkpoint state = { .restart.position = fragment_list_from(
							   &source->fragments, 0) };

		if (count)
			state = checkpoints->states
					.items[(count - 1) * decoder->selected.count + i];
		if (restart_source(decoder, source, state, error) < 0)
			return -1;
		merge->heap.items[merge->heap.count++] = source;
	}
	for (size_t at = merge->heap.count; at--;)
		sink(decoder, at);
	return 0;
}
