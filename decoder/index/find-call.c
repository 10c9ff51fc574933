/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the interval that holds a call, and reads from its start. */
#include <inttypes.h>

#include "decoder/index/index.h"
#include "decoder/stacks/call-reader.h"

static bool is_in(const struct cst_index *index, const struct indexed_function *indexed,
		  const struct cst_function_set *functions)
{
	const struct stored_function *stored = &indexed->stored;
	struct cst_function function = {
		stored->name,
		stored->image ? cst_capture_image(index->capture, stored->image - 1) : NULL,
		stored->offset, .kind = stored->kind
	};

	return cst_function_set_has(functions, &function);
}

/* Gives all of the calls, and adds those of each interval to @by_interval unless that is NULL. */
static uint64_t count_calls(const struct cst_index *index, const struct cst_function_set *functions,
			    uint64_t *by_interval)
{
	uint64_t total = 0;

	array_for_each(function, &index->tables.functions) {
		struct archive calls = archive_to_read(function->calls, function->size);
		uint64_t interval = 0;

		if (!is_in(index, function, functions))
			continue;
		while (calls.unread.at < calls.unread.end) {
			uint64_t count;

			interval += archive_number(&calls, 0);
			total += count = archive_number(&calls, 0);
			if (by_interval && interval < index->tables.stacks.count)
				by_interval[interval] += count;
		}
	}
	return total;
}

uint64_t cst_index_count_calls(const struct cst_index *index,
			       const struct cst_function_set *functions)
{
	return count_calls(index, functions, NULL);
}

static const struct slowest_call *slowest_of(const struct cst_index *index,
					     const struct cst_function_set *functions)
{
	const struct slowest_call *best = NULL;

	array_for_each(function, &index->tables.functions) {
		const struct slowest_call *call = &function->slowest;

		if (is_in(index, function, functions) &&
		    (!best || (COMPARE(call->duration, best->duration) ?: COMPARE(call->instructions, best->instructions) ?:
			       COMPARE(best->source_instructions, call->source_instructions)) > 0))
			best = call;
	}
	return best;
}

static int start_reader(struct cst_index *index, const struct cst_function_set *functions,
			size_t interval, struct cst_error **error)
{
	cst_call_reader_free(TAKE(index->reader));
	if (!index->decoder && !(index->decoder = index_new_decoder(index, error)))
		return -1;
	index->reader = cst_call_reader_new(index->decoder, functions, error);
	return index->reader ? index_enter_interval(index->reader->stacks, index->decoder, interval,
						    error)
			     : -1;
}

/* Its start alone does not tell: no traced instruction need lie between two interrupts. */
static bool is_that_call(const struct open_call *read, const struct slowest_call *slowest)
{
	return read->source == slowest->source &&
	       read->source_instructions == slowest->source_instructions &&
	       read->call.duration == slowest->duration &&
	       read->call.cost.instructions == slowest->instructions;
}

/* With @slowest, the number is not known yet. */
static const struct cst_call *read_to(struct cst_call_reader *reader, uint64_t number,
				      const struct slowest_call *slowest, struct cst_error **error)
{
	const struct cst_call *call;

	while (cst_call_reader_next(reader, &call, error) > 0)
		if (slowest ? is_that_call(&reader->lent, slowest) : call->number == number)
			return call;
	error_set(error, CST_ERROR_BAD_INPUT, "the trace has changed since it was opened");
	return NULL;
}

const struct cst_call *cst_index_find_call(struct cst_index *index,
					   const struct cst_function_set *functions,
					   uint64_t number, struct cst_error **error)
{
	cleanup_free uint64_t *calls = calloc(index->tables.stacks.count, sizeof(*calls));
	const struct slowest_call *slowest =
		number == CST_SLOWEST_CALL ? slowest_of(index, functions) : NULL;
	uint64_t total, before = 0;
	size_t interval = 0;

	if (!calls)
		return (void)error_no_memory(error), NULL;
	total = count_calls(index, functions, calls);
	number = number >= CST_SLOWEST_CALL ? total : number;
	if (!number || number > total) {
		error_set(error, CST_ERROR_EMPTY, "the trace has %" PRIu64 " call%s of it", total,
			  total == 1 ? "" : "s");
		return NULL;
	}
	for (; slowest ? interval < slowest->interval : before + calls[interval] < number;
	     interval++)
		before += calls[interval];
	if (start_reader(index, functions, interval, error) < 0)
		return NULL;
	index->reader->stacks->sink.watched_calls = before;
	return read_to(index->reader, number, slowest, error);
}
