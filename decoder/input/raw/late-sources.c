/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/file-survey.h"
#include "decoder/input/raw/sequel.h"

struct late_sources {
	struct sequel sequel;
	struct fragment whole;
	bool is_surveyed;
	size_t first_source;
	uint64_t done; /* of the capture's one fragment */
};

static int next_piece(struct sequel *sequel, struct trace_piece *piece, struct cst_error **error)
{
	struct late_sources *late = (struct late_sources *)sequel;
	struct survey *survey = sequel->survey;
	const struct cst_capture *capture = survey->capture;
	const struct fragment *fragment = capture->fragments.items;
	size_t size = MIN(fragment->size - late->done, sizeof(survey->window));

	if (!late->is_surveyed && (file_survey_finish(survey, &late->whole, error) < 0 ||
				   survey_add_sources(survey, false, error) < 0))
		return -1;
	late->is_surveyed = true;
	if (!size || late->first_source == capture->sources.count)
		return 0;
	*piece = (struct trace_piece){
		{ survey->window, size }, late->done, late->first_source, false, false
	};
	late->done += size;
	return capture_read(capture, fragment, piece->offset, survey->window, size, error) ?: 1;
}

int sequel_add_late_sources(struct survey *survey, const struct fragment *whole,
			    struct cst_error **error)
{
	struct late_sources *late = calloc(1, sizeof(*late));

	if (!late) {
		free(survey);
		return error_no_memory(error);
	}
	*late = (struct late_sources){ { survey, next_piece, false },
				       *whole,
				       .first_source = survey->capture->sources.count };
	survey->capture->sequel = &late->sequel;
	return 0;
}
