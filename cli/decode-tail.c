/* SPDX-License-Identifier: Apache-2.0 */
/* --last: how much of the end of a capture has to be read. */
#include "cli/decode.h"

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
static bool lengthen(struct reading *reading, const struct excerpt *excerpt, uint64_t last)
{
	uint64_t size = cst_capture_trace_bytes(reading->capture);
	bool has_grown = false;

	for (size_t i = 0; i < excerpt->sources.count; i++) {
		uint64_t *tail = &reading->tail_bytes[i];

		if (*tail && excerpt->sources.items[i].steps < last) {
			*tail = *tail * TAIL_GROWTH < size ? *tail * TAIL_GROWTH : 0;
			has_grown = true;
		}
	}
	return has_grown;
}

static int start_tails(struct reading *reading, uint64_t tail, struct cst_error **error)
{
	size_t count = cst_capture_source_count(reading->capture);

	reading->tail_bytes = calloc(count + 1, sizeof(*reading->tail_bytes));
	if (!reading->tail_bytes)
		return error_no_memory(error);
	for (size_t i = 0; tail < cst_capture_trace_bytes(reading->capture) && i < count; i++)
		reading->tail_bytes[i] = tail;
	return 0;
}

int decode_prepare(struct reading *reading, struct excerpt *excerpt, uint64_t last,
		   bool must_read_all, struct cst_error **error)
{
	if (!last)
		return excerpt_start(excerpt, reading->capture, reading->decoder, error);
	if (start_tails(reading, must_read_all ? 0 : MAX(FIRST_TAIL_BYTES, last / 4), error) < 0)
		return -1;
	do {
		if (reading_restart(reading, error) < 0 ||
		    excerpt_start(excerpt, reading->capture, reading->decoder, error) < 0 ||
		    reading_pump(reading, count_batch, excerpt, error) < 0)
			return -1;
	} while (lengthen(reading, excerpt, last));
	if (reading_restart(reading, error) < 0)
		return -1;
	excerpt_keep_last(excerpt, reading->decoder, last);
	return 0;
}

bool decode_is_partial(const struct reading *reading)
{
	for (size_t i = 0; i < cst_capture_source_count(reading->capture); i++)
		if (reading->tail_bytes && reading->tail_bytes[i])
			return true;
	return false;
}
