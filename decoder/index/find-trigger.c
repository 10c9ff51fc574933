/* SPDX-License-Identifier: Apache-2.0 */
/* Reads back from the end of a ring to the moment for which it was saved. */
#include "decoder/index/find-trigger.h"

#include "decoder/input/capture.h"

struct place {
	cst_position position; /* 0 for none */
	uint16_t source;
};

struct trigger_search {
	const struct cst_capture *capture;
	const struct trigger_mark *mark;
	struct cst_decoder *decoder;
	struct place
		step; /* after the instruction at the breakpoint, where the thread next ran it */
	struct place candidate; /* it counts once a timestamp shows that it is not too late */
	uint16_t source; /* of the record that made it one */
};

static bool is_of_thread(const struct trigger_search *search, const struct cst_record *first,
			 const struct cst_record *record)
{
	int32_t tid = index_context_of(search->decoder, first, record).tid;

	return search->mark->tid <= 0 || tid <= 0 || tid == search->mark->tid;
}

/* The kernel learns of a breakpoint or a request through an exception, and dates it within that. */
static bool may_be_it(const struct trigger_mark *mark, const struct cst_record *record)
{
	const struct cst_exception *exception;

	if (mark->tid <= 0 || record->kind != CST_RECORD_EXCEPTION)
		return mark->tid <= 0 && record->kind == CST_RECORD_RANGE;
	exception = &record->event->exception;
	if (!mark->pc)
		return exception->is_call;
	return exception->has_return_address && exception->return_address == mark->pc;
}

/* Returns whether the candidate is the one. @after is the position that follows @record. */
static bool consider(struct trigger_search *search, const struct cst_record *first,
		     const struct cst_record *record, cst_position after)
{
	const struct trigger_mark *mark = search->mark;

	if (search->candidate.position) {
		if (record->kind != CST_RECORD_TIMESTAMP || record->source != search->source)
			return false;
		if (cst_capture_time(search->capture, record->value) <= mark->time_ns)
			return true;
		search->candidate.position = 0;
	} else if (mark->pc && record->kind == CST_RECORD_RANGE && record->address == mark->pc) {
		if (is_of_thread(search, first, record))
			search->step = (struct place){ after, record->source };
	} else if (may_be_it(mark, record) && is_of_thread(search, first, record)) {
		/* A ring can stop before the step. The exception then shows the function. */
		const struct place here = { after - (record->kind != CST_RECORD_RANGE && !mark->pc),
					    record->source };

		search->candidate = search->step.position ? search->step : here;
		search->source = record->source;
		return !cst_capture_has_clock(search->capture);
	}
	return false;
}

int index_find_trigger(const struct cst_index *index, struct cst_decoder *decoder,
		       cst_position *position, struct cst_error **error)
{
	struct trigger_search search = { index->capture, &index->capture->trigger,
					 .decoder = decoder };
	const struct cst_record *records;
	bool is_found = false;
	ssize_t count = 0;

	if (cst_decoder_seek(decoder, cst_index_end(index), error) < 0)
		return -1;
	while (!is_found && (count = cst_decoder_read_back(decoder, &records, error)) > 0)
		for (size_t at = count; !is_found && at-- > 0;)
			is_found = consider(&search, records, records + at,
					    cst_decoder_position(decoder) + at + 1);
	*position = search.candidate.position;
	if (count < 0 || is_found)
		return is_found ? search.candidate.source : -1;
	error_set(error, CST_ERROR_EMPTY, "the trace does not hold the moment of its trigger");
	return error_hint(error,
			  "leave out --pid, --tid, --cpu and --time, or record with a larger "
			  "buffer, a shorter --after and no filter");
}
