/* SPDX-License-Identifier: Apache-2.0 */
/* What the options state about a raw buffer. */
#pragma once

#include "decoder/input/raw/survey.h"

/* Whether @options describe a raw buffer at all. */
static inline bool statement_is_made(const struct cst_capture_options *options)
{
	return options->unit || options->core_type;
}

/* Gives @survey its guesses, and whatever is stated of the IDs and the first byte. */
int statement_apply(struct survey *survey, const struct cst_capture_options *options,
		    struct cst_error **error);
