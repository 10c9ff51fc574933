/* SPDX-License-Identifier: Apache-2.0 */
/* Surveys a buffer that lies in files, and makes a fragment of each of its sound runs. */
#pragma once

#include "decoder/input/raw/survey.h"

/* Finds the framing of @whole, and begins the survey. */
int file_survey_begin(struct survey *survey, const struct fragment *whole,
		      struct cst_error **error);
/*
 * Adds the fragments of @whole to the capture. With @may_skim, a large buffer is only probed beyond
 * its start, unless that shows a slip. The survey's position then stays short of the end.
 */
int file_survey_cut(struct survey *survey, const struct fragment *whole, bool may_skim,
		    struct cst_error **error);
/* Goes through what was only probed, for its sources. */
int file_survey_finish(struct survey *survey, const struct fragment *whole,
		       struct cst_error **error);
