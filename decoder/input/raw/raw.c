/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/raw.h"

#include "decoder/input/raw/file-survey.h"
#include "decoder/input/raw/framing.h"
#include "decoder/input/raw/sequel.h"
#include "decoder/input/raw/statement.h"

/* With no source at all, the decoder could not say that the buffer has no bytes for one. */
static int add_sources(struct survey *survey, struct cst_error **error)
{
	if (survey_add_sources(survey, false, error) < 0)
		return -1;
	if (survey->capture->sources.count)
		return 0;
	survey->has_stated_ids = true;
	survey->guesses.protocols[survey->plain_id ?: FIRST_TRACE_ID] = survey->guesses.protocol;
	return survey_add_sources(survey, false, error);
}

static uint64_t first_offset(const struct cst_capture *capture)
{
	const struct fragment *first = capture->fragments.items;

	return first->size ? capture->extents.items[first->first_extent].offset : 0;
}

/* Takes *@survey if it is to go on later. */
static int read_file(struct survey **surveying, struct stream *stream, bool is_streamed,
		     struct cst_error **error)
{
	struct survey *survey = *surveying;
	struct cst_capture *capture = survey->capture;
	struct fragment whole = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };
	struct extent bytes;

	if (stream_keep(stream, capture, &bytes, error) < 0 ||
	    capture_add_fragment(capture, &whole, error) < 0 ||
	    capture_add_extent(capture, bytes, error) < 0)
		return -1;
	whole = capture->fragments.items[--capture->fragments.count];
	if (file_survey_begin(survey, &whole, error) < 0 ||
	    file_survey_cut(survey, &whole, is_streamed || survey->has_stated_ids, error) < 0 ||
	    add_sources(survey, error) < 0 ||
	    survey_describe(survey, first_offset(capture), error) < 0)
		return -1;
	if (survey->position == whole.size || survey->has_stated_ids || survey_is_plain(survey))
		return 0;
	return sequel_add_late_sources(TAKE(*surveying), &whole, error);
}

int raw_read(struct cst_capture *capture, struct stream *stream,
	     const struct cst_capture_options *options, struct cst_error **error)
{
	/* A raw buffer's sources have no CPU, so selecting one can only fail, and may do so at
	 * once. */
	bool is_streamed = options->is_streamed && !options->cpu_count;
	cleanup_free struct survey *survey = NULL;
	int is_live = 0;

	/* The code has a say in how the trace reads. */
	if (image_set_map_options(capture->images, &capture->history, error) < 0 ||
	    capture_add_buffer(capture, stream->name, CST_FRAMING_MEMORY, error) < 0)
		return -1;
	capture->has_mapped_options = true;
	survey = survey_new(capture, 0, framing_stated_or(options->framing, ANY_FRAMING));
	if (!survey || !array_reserve(&capture->sources, CST_MAX_STREAMED_SOURCES))
		return error_no_memory(error);
	if (statement_apply(survey, options, error) < 0)
		return -1;
	if (is_streamed && (options->follows || !stream->is_seekable))
		is_live = sequel_add_live(survey, stream, options->follows, error);
	if (is_live > 0)
		survey = NULL;
	return is_live ? MIN(is_live, 0) : read_file(&survey, stream, is_streamed, error);
}
