/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/call-reader.h"

#include <cstrace/process.h>

#define BATCH_END UINT64_MAX

static bool queue_notes(struct cst_call_reader *reader, const struct cst_call_batch *batch)
{
	struct clock *clock = &reader->stacks->cpus.items[batch->source]->clock;
	uint64_t first = clock->past_events + (batch->events - clock->events);
	size_t taken = 0;

	for (; taken < clock->notes.count && clock->notes.items[taken].event < first + batch->count;
	     taken++) {
		const struct call_note *note = &clock->notes.items[taken];
		size_t i = note->event - first;

		if (!array_append(&reader->notes,
				  (struct queued_note){
					  reader->events.count + i, batch->thread, batch->source,
					  *note, cst_call_batch_cost(batch, i),
					  cst_call_batch_wall(batch, i),
					  batch->times ? batch->times[i].cycles : 0 }))
			return false;
	}
	clock->notes.count -= taken;
	if (taken)
		memmove(clock->notes.items, clock->notes.items + taken,
			clock->notes.count * sizeof(*clock->notes.items));
	return array_append(&reader->notes,
			    (struct queued_note){ reader->events.count + batch->count - 1,
						  batch->thread, .note.event = BATCH_END });
}

/* The events wait, so that each call's callers are at hand just when it is lent. */
static int queue_batch(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct cst_call_reader *reader = listener;

	if (!queue_notes(reader, batch) || !array_reserve(&reader->events, batch->count) ||
	    !array_extend_to(&reader->threads, batch->thread->index + 1))
		return error_no_memory(error);
	memcpy(reader->events.items + reader->events.count, batch->events,
	       batch->count * sizeof(*batch->events));
	reader->events.count += batch->count;
	return 0;
}

struct cst_call_reader *cst_call_reader_new(struct cst_decoder *decoder,
					    const struct cst_function_set *functions,
					    struct cst_error **error)
{
	struct cst_call_reader *reader = calloc(1, sizeof(*reader));
	struct cst_stacks_options options = { sizeof(options), .listen = queue_batch,
					      .listener = reader };

	if (!reader)
		return (void)error_no_memory(error), NULL;
	reader->decoder = decoder;
	reader->stacks = cst_stacks_new(&options, error);
	if (reader->stacks) {
		reader->stacks->functions.watched = functions;
		reader->stacks->functions.watches_all = !functions;
		if (cst_stacks_start(reader->stacks, decoder, error) == 0)
			return reader;
	}
	cst_call_reader_free(reader);
	return NULL;
}

void cst_call_reader_free(struct cst_call_reader *reader)
{
	if (!reader)
		return;
	array_for_each(thread, &reader->threads) {
		array_free(&thread->path);
		array_free(&thread->open);
	}
	array_free(&reader->threads);
	array_free(&reader->events);
	array_free(&reader->notes);
	cst_stacks_free(reader->stacks);
	free(reader);
}

/* Up to and including event @last. An event that leaves or tells of a gap writes above the top. */
static bool follow_path(struct cst_call_reader *reader, struct reader_thread *thread, size_t last)
{
	for (; reader->next_event <= last; reader->next_event++) {
		const struct cst_call_event *event = &reader->events.items[reader->next_event];
		struct path_step *step;

		if (!array_extend_to(&thread->path, event->depth + 1))
			return false;
		step = &thread->path.items[event->depth];
		step->function = event->function;
		step->site = cst_call_event_enters(event) ? event->site : step->site;
	}
	return true;
}

static bool open_call(struct cst_call_reader *reader, struct reader_thread *thread,
		      const struct queued_note *queued)
{
	const struct cst_call_event *event = &reader->events.items[queued->event];
	struct cst_call call = {
		.number = queued->note.number,
		.function = cst_stacks_function(reader->stacks, event->function),
		.thread = queued->thread,
		.begin = queued->note.position,
		.start = queued->wall,
		.instructions_before = queued->cost.instructions,
		.cycles_before = queued->cycles - MIN(queued->cycles, queued->note.counted_cycles),
		.cost = queued->cost,
		.depth = event->depth,
	};

	return array_append(&thread->open,
			    (struct open_call){ call, queued->source, event->instructions });
}

/* False for a function whose call was not seen. */
static bool close_call(struct cst_call_reader *reader, struct reader_thread *thread,
		       const struct queued_note *queued)
{
	const struct cst_call_event *event = &reader->events.items[queued->event];
	struct cst_call *call = &reader->lent.call;

	if (!thread->open.count ||
	    thread->open.items[thread->open.count - 1].call.depth != event->depth)
		return false;
	reader->lent = thread->open.items[--thread->open.count];
	call->end = MAX(queued->note.position, call->begin + 1);
	call->start = call->start ?: call->thread->first_wall;
	call->finish = MAX(call->start, queued->wall);
	call->duration = call->finish - call->start -
			 cst_capture_paused(reader->stacks->capture, call->start, call->finish);
	call->cost = cst_cost_less(queued->cost, call->cost);
	call->has_returned = event->kind == CST_CALL_LEAVE;
	return true;
}

static int read_more(struct cst_call_reader *reader, struct cst_error **error)
{
	const struct cst_record *records;
	ssize_t count = cst_decoder_read(reader->decoder, &records, error);

	reader->events.count = reader->notes.count = reader->next_event = reader->next_note = 0;
	reader->has_ended = count <= 0;
	if (count < 0)
		return -1;
	return count ? cst_stacks_feed(reader->stacks, records, count, error)
		     : cst_stacks_finish(reader->stacks, error);
}

int cst_call_reader_next(struct cst_call_reader *reader, const struct cst_call **call,
			 struct cst_error **error)
{
	*call = &reader->lent.call;
	for (;;) {
		const struct queued_note *queued;
		struct reader_thread *thread;

		while (reader->next_note == reader->notes.count) {
			if (reader->has_ended)
				return 0;
			if (read_more(reader, error) < 0)
				return -1;
		}
		queued = &reader->notes.items[reader->next_note++];
		thread = &reader->threads.items[queued->thread->index];
		if (!follow_path(reader, thread, queued->event) ||
		    (queued->note.number && !open_call(reader, thread, queued)))
			return error_no_memory(error);
		if (queued->note.event != BATCH_END && !queued->note.number &&
		    close_call(reader, thread, queued))
			return 1;
	}
}

void cst_call_reader_callers(const struct cst_call_reader *reader, struct cst_frame *frames,
			     size_t room)
{
	const struct cst_call *call = &reader->lent.call;
	const struct path_step *callee =
		&reader->threads.items[call->thread->index].path.items[call->depth];

	for (size_t i = 0; i < MIN(room, (size_t)call->depth); i++, callee--)
		frames[i] = stacks_frame_at(reader->stacks, callee[-1].function, callee->site);
}

const struct cst_stacks *cst_call_reader_stacks(const struct cst_call_reader *reader)
{
	return reader->stacks;
}
