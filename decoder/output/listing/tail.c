/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/tail.h"

/* Some twenty million instructions: a moment's work, and history for the call stack. */
#define FIRST_TAIL_BYTES (4 << 20)
#define TAIL_GROWTH 8

static int count_batch(void *excerpt, const struct cst_record *records, size_t count,
		       UNUSED struct cst_error **error)
{
	excerpt_count(excerpt, records, count);
	return 0;
}

/* Reaches further back for each source that is short of @last. False if none can. */
static bool lengthen(tail_sizes *tails, uint64_t size, const struct excerpt *excerpt, uint64_t last)
{
	bool has_grown = false;

	for (size_t i = 0; i < excerpt->sources.count; i++) {
		uint64_t *tail = &tails->items[i];

		if (*tail && excerpt->sources.items[i].steps < last) {
			*tail = *tail * TAIL_GROWTH < size ? *tail * TAIL_GROWTH : 0;
			has_grown = true;
		}
	}
	return has_grown;
}

int tail_find(struct passes *passes, const struct cst_capture *capture, struct excerpt *excerpt,
	      uint64_t last, bool must_read_all, tail_sizes *tails, struct cst_error **error)
{
	uint64_t size = cst_capture_trace_bytes(capture), first = MAX(FIRST_TAIL_BYTES, last / 4);
	const struct cst_decoder *decoder;

	if (!array_extend_to(tails, cst_capture_source_count(capture)))
		return error_no_memory(error);
	array_for_each(tail, tails)
		*tail = must_read_all || first >= size ? 0 : first;
	do {
		decoder = passes->restart(passes, tails->items, error);
		if (!decoder || excerpt_start(excerpt, capture, decoder, error) < 0 ||
		    passes->pump(passes, count_batch, excerpt, error) < 0)
			return -1;
	} while (lengthen(tails, size, excerpt, last));
	decoder = passes->restart(passes, tails->items, error);
	if (decoder)
		excerpt_keep_last(excerpt, decoder, last);
	return decoder ? 0 : -1;
}

bool tail_is_partial(const tail_sizes *tails)
{
	array_for_each(tail, tails)
		if (*tail)
			return true;
	return false;
}
