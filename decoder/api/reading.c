/* SPDX-License-Identifier: Apache-2.0 */
/* Reading from a decoder, forwards and backwards. After any failure it stays failed. */
#include "decoder/engine/decoder-private.h"

/* Below this, clearing the cache of paths would take longer than it saves. */
enum { BYTES_WORTH_PATHS = 256 << 10 };

static int check_usable(const struct cst_decoder *decoder, struct cst_error **error)
{
	if (decoder->has_failed)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "the decoder has already failed");
	if (decoder->is_counting)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "a decoder that has counted gives no records");
	return 0;
}

static int check_movable(const struct cst_decoder *decoder, struct cst_error **error)
{
	if (decoder->capture->sequel)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "a streamed capture can only be read forwards");
	if (decoder->narrowing.end)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "a narrowed decoder only reads forwards");
	if (decoder->allows_paths)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "a decoder that allows paths only reads forwards");
	return check_usable(decoder, error);
}

static ssize_t note_result(struct cst_decoder *decoder, ssize_t result)
{
	decoder->has_failed = result < 0;
	return result;
}

static ssize_t read_on(struct cst_decoder *decoder, const struct cst_record **records,
		       struct cst_error **error)
{
	ssize_t count;

	if (decoder->narrowing.end)
		return narrowing_read(decoder, records, error);
	count = seek_read(decoder, UINT64_MAX, records, error);
	return count == 0 && decoder->capture->sequel ? streamed_read(decoder, records, error)
						      : count;
}

ssize_t cst_decoder_read(struct cst_decoder *decoder, const struct cst_record **records,
			 struct cst_error **error)
{
	return check_usable(decoder, error)
		       ?: note_result(decoder, read_on(decoder, records, error));
}

/* A narrowed decoder counts the records that it lends, and one that seeks finds its way by them. */
static void reduce_detail(struct cst_decoder *decoder, enum flow_detail detail, bool needs_time)
{
	if (decoder->narrowing.end || decoder->checkpoints || decoder->pool ||
	    cst_capture_trace_bytes(decoder->capture) < BYTES_WORTH_PATHS)
		return;
	array_for_each(source, &decoder->selected) {
		(*source)->fragments.detail = detail;
		(*source)->fragments.skips_time = !needs_time;
	}
}

void cst_decoder_allow_paths(struct cst_decoder *decoder, bool needs_time)
{
	if (decoder->position || decoder->narrowing.end || decoder->checkpoints ||
	    decoder->is_counting)
		return;
	decoder->allows_paths = true;
	reduce_detail(decoder, DETAIL_PATHS, needs_time);
}

int cst_decoder_count(struct cst_decoder *decoder, struct cst_error **error)
{
	const struct cst_record *records;
	ssize_t count;

	if (decoder->has_failed)
		return check_usable(decoder, error);
	if (!decoder->is_counting)
		reduce_detail(decoder, DETAIL_TOTALS, false);
	decoder->is_counting = true;
	count = note_result(decoder, read_on(decoder, &records, error));
	return (int)MIN(count, 1);
}

ssize_t cst_decoder_read_back(struct cst_decoder *decoder, const struct cst_record **records,
			      struct cst_error **error)
{
	return check_movable(decoder, error)
		       ?: note_result(decoder, seek_read_back(decoder, records, error));
}

cst_position cst_decoder_position(const struct cst_decoder *decoder)
{
	return decoder->position;
}

int cst_decoder_seek(struct cst_decoder *decoder, cst_position position, struct cst_error **error)
{
	return check_movable(decoder, error)
		       ?: (int)note_result(decoder, seek_to(decoder, position, error));
}

bool cst_decoder_context(const struct cst_decoder *decoder, size_t source,
			 struct cst_context *context)
{
	struct known_context known = { 0 };

	if (decoder->checkpoints && source < decoder->capture->sources.count)
		known = seek_context(decoder, source);
	*context = known.context;
	return known.is_known;
}

int cst_decoder_narrow(struct cst_decoder *decoder, cst_position begin, cst_position end,
		       cst_position anchor, struct cst_error **error)
{
	return check_movable(decoder, error)
		       ?: (int)note_result(decoder,
					   narrowing_start(decoder, begin, end, anchor, error));
}

int cst_decoder_narrow_to_call(struct cst_decoder *decoder, const struct cst_call *call,
			       struct cst_error **error)
{
	struct narrowing *narrowing = &decoder->narrowing;

	if (cst_decoder_narrow(decoder, call->begin, call->end, call->begin, error) < 0)
		return -1;
	narrowing->has_call = true;
	narrowing->call = *call;
	narrowing->call.function = NULL;
	narrowing->call.thread = NULL;
	return 0;
}
