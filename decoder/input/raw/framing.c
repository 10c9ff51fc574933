/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/framing.h"

#include "decoder/input/raw/file-survey.h"

static const struct fragment *last_fragment(const struct cst_capture *capture)
{
	return &capture->fragments.items[capture->fragments.count - 1];
}

int framing_find(struct cst_capture *capture, unsigned int allowed, struct cst_error **error)
{
	const struct fragment whole = *last_fragment(capture);
	const struct buffer *buffer = &capture->buffers.items[whole.buffer];
	cleanup_free struct survey *survey = NULL;

	if (buffer->sources.count == 0)
		return 0;
	if (buffer->sources.count > 1)
		allowed &= ~FRAMING_BIT(CST_FRAMING_NONE);
	if (!allowed)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the buffer %s has several sources, so it cannot be unformatted",
				 buffer->name);
	survey = survey_new(capture, whole.buffer, allowed);
	if (!survey)
		return error_no_memory(error);
	survey->has_stated_ids = true;
	array_for_each(index, &buffer->sources) {
		const struct cst_source *source = &capture->sources.items[*index].public;

		survey->guesses.known[0] = survey->guesses.known[source->trace_id] = &source->unit;
	}
	capture->fragments.count--;
	return file_survey_begin(survey, &whole, error)
		       ?: file_survey_cut(survey, &whole, true, error);
}

bool framing_has_port_syncs(const struct cst_capture *capture)
{
	const struct fragment *fragment = last_fragment(capture);
	size_t size = MIN(fragment->size, 2 * (uint64_t)MAX_SCORED);
	cleanup_free uint8_t *bytes = malloc(size + 1);
	struct frame_census census;

	if (!bytes || capture_read(capture, fragment, 0, bytes, size, NULL) < 0 ||
	    !memmem(bytes, size, "\xff\x7f", 2))
		return false;
	frame_census_init(&census, CST_FRAMING_MEMORY);
	frame_census_add(&census, bytes, size);
	/* That ID is forbidden, because it is how a sync starts. */
	return census.bytes[BARRIER_ID] > 0;
}
