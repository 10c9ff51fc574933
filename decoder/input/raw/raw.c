/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/raw.h"

#include "decoder/input/raw/file-survey.h"
#include "decoder/input/raw/framing.h"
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

static int read_file(struct survey *survey, struct stream *stream, struct cst_error **error)
{
	struct cst_capture *capture = survey->capture;
	struct fragment whole = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };
	struct extent bytes;

	if (stream_keep(stream, capture, &bytes, error) < 0 ||
	    capture_add_fragment(capture, &whole, error) < 0 ||
	    capture_add_extent(capture, bytes, error) < 0)
		return -1;
	whole = capture->fragments.items[--capture->fragments.count];
	if (file_survey_begin(survey, &whole, error) < 0 ||
	    file_survey_cut(survey, &whole, survey->has_stated_ids, error) < 0 ||
	    add_sources(survey, error) < 0)
		return -1;
	return survey_describe(
		survey,
		capture->fragments.items->size
			? capture->extents.items[capture->fragments.items->first_extent].offset
			: 0,
		error);
}

int raw_read(struct cst_capture *capture, struct stream *stream,
	     const struct cst_capture_options *options, struct cst_error **error)
{
	cleanup_free struct survey *survey = NULL;

	/* The code has a say in how the trace reads. */
	if (image_set_map_options(capture->images, &capture->history, error) < 0 ||
	    capture_add_buffer(capture, stream->name, CST_FRAMING_MEMORY, error) < 0)
		return -1;
	capture->has_mapped_options = true;
	survey = survey_new(capture, 0, framing_stated_or(options->framing, ANY_FRAMING));
	if (!survey)
		return error_no_memory(error);
	return statement_apply(survey, options, error) ?: read_file(survey, stream, error);
}
