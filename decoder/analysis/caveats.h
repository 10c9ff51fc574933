/* SPDX-License-Identifier: Apache-2.0 */
/* Why counts can fall short of what ran. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/error.h"

/* Over any number of captures. A zeroed one is empty. */
struct caveats {
	uint64_t instructions, gaps;
	uint64_t losses; /* the gaps in which trace itself is missing */
	bool is_filtered, is_sampled;
	bool has_ticks; /* timestamps do not convert to nanoseconds */
};

/* Which sources' gaps bear on a result. Where those gave nothing, every source's do. */
enum subject { SUBJECT_ALL, SUBJECT_INSTRUCTIONS, SUBJECT_MESSAGES };

void subject_totals(const struct cst_decoder *decoder, enum subject subject,
		    struct cst_totals *totals);

/* Call it once @decoder has been read to its end. */
void caveats_add(struct caveats *caveats, const struct cst_capture *capture,
		 const struct cst_decoder *decoder);
/* A constant such as "counts are lower bounds: the trace has gaps", or NULL if they are exact. */
const char *caveats_describe(const struct caveats *caveats);
/* Fails with CST_ERROR_EMPTY if there is nothing to count. */
int caveats_check_empty(const struct caveats *caveats, struct cst_error **error);
