/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lends the records of one thread between two positions. Two kinds of record are made up, as the
 * follower makes them for a selection of threads: the thread's context at the start, and a start of
 * tracing wherever the thread comes back from behind another.
 */
#include "decoder/engine/decoder-private.h"

static bool is_of_thread(const struct narrowing *narrowing, const struct cst_context *context,
			 uint16_t source)
{
	struct thread_key key = thread_key_of(context, source);

	return key.id == narrowing->thread.id && key.kind == narrowing->thread.kind;
}

static struct cst_context context_or_none(const struct cst_decoder *decoder, uint16_t source)
{
	struct known_context known = seek_context(decoder, source);

	return known.is_known ? known.context : (struct cst_context){ .pid = -1, .tid = -1 };
}

/* Leaves the record at @position as the next to be looked at. */
static int peek(struct cst_decoder *decoder, uint64_t position, struct cst_error **error)
{
	struct narrowing *narrowing = &decoder->narrowing;

	if ((seek_to(decoder, position, error) ?: seek_read(decoder, 1, &narrowing->next, error)) <=
	    0)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the position is past the capture's end");
	narrowing->last = narrowing->next + 1;
	return 0;
}

int narrowing_start(struct cst_decoder *decoder, uint64_t begin, uint64_t end, uint64_t anchor,
		    struct cst_error **error)
{
	struct narrowing *narrowing = &decoder->narrowing;
	struct cst_context context;

	if (!array_extend_to(&narrowing->sources, decoder->capture->sources.count))
		return error_no_memory(error);
	if (peek(decoder, anchor, error) < 0)
		return -1;
	context = context_or_none(decoder, narrowing->next->source);
	narrowing->thread = thread_key_of(&context, narrowing->next->source);
	if (begin != anchor && peek(decoder, begin, error) < 0)
		return -1;
	narrowing->begin = begin;
	narrowing->end = MAX(end, begin + 1);
	array_for_each(each, &decoder->selected) {
		uint16_t index = (*each)->fragments.source;
		struct narrowed_source *source = &narrowing->sources.items[index];

		source->context.context = context_or_none(decoder, index);
		source->is_running = is_of_thread(narrowing, &source->context.context, index);
		source->owes_context = source->is_running && seek_context(decoder, index).is_known;
		(*each)->totals = (struct cst_totals){ 0 };
	}
	fault_list_free(&decoder->faults);
	decoder->faults = (struct fault_list){ 0 };
	return 0;
}

static bool count_record(struct cst_decoder *decoder, const struct cst_record *record)
{
	struct cst_totals *totals = &decoder->sources[record->source].totals;

	totals->instructions += record->instruction_count;
	totals->messages += record->kind == CST_RECORD_SOFTWARE;
	if (record->kind != CST_RECORD_GAP)
		return true;
	totals->gaps[record->event->gap.reason]++;
	return !record->event->gap.has_address ||
	       fault_list_add_gap(&decoder->faults, &record->event->gap, record->source);
}

/* Takes records up to the next change of thread. Returns how many to lend, or -1. */
static ssize_t take_run(struct cst_decoder *decoder, struct cst_error **error)
{
	struct narrowing *narrowing = &decoder->narrowing;
	const struct cst_record *first = narrowing->next, *record = first;
	bool *is_running = &narrowing->sources.items[first->source].is_running,
	     is_lent = *is_running;

	for (; record < narrowing->last; record++) {
		if (record->kind == CST_RECORD_CONTEXT &&
		    is_of_thread(narrowing, &record->event->context, record->source) != is_lent) {
			*is_running = narrowing->has_resumed = !is_lent;
			break;
		}
		if (is_lent && !count_record(decoder, record))
			return error_no_memory(error);
	}
	narrowing->next = record;
	return is_lent ? record - first : 0;
}

/* Whether a record that is made here must come before the next one. */
static bool make_record(struct narrowing *narrowing)
{
	const struct cst_record *next = narrowing->next;
	struct narrowed_source *source = &narrowing->sources.items[next->source];
	bool is_due = narrowing->has_resumed ||
		      (source->owes_context && next->kind != CST_RECORD_CONTEXT);

	narrowing->made = (struct cst_record){ CST_RECORD_TRACE_ON, .source = next->source };
	if (!narrowing->has_resumed) {
		narrowing->made.kind = CST_RECORD_CONTEXT;
		narrowing->made.event = &source->context;
	}
	narrowing->has_resumed = source->owes_context = false;
	return is_due;
}

ssize_t narrowing_read(struct cst_decoder *decoder, const struct cst_record **records,
		       struct cst_error **error)
{
	struct narrowing *narrowing = &decoder->narrowing;
	ssize_t count = 0;

	while (!count) {
		if (narrowing->next == narrowing->last) {
			if (decoder->position >= narrowing->end)
				return 0;
			count = seek_read(decoder, narrowing->end - decoder->position,
					  &narrowing->next, error);
			if (count <= 0)
				return count;
			narrowing->last = narrowing->next + count;
		}
		*records = make_record(narrowing) ? &narrowing->made : narrowing->next;
		count = *records == &narrowing->made ? 1 : take_run(decoder, error);
	}
	return count;
}
