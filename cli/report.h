/* SPDX-License-Identifier: Apache-2.0 */
/* The jobs of `cstrace report`. Each takes a struct report_arguments as its context. */
#pragma once

#include "cli/reading.h"
#include "decoder/output/profile/report.h"

struct report_arguments {
	struct reading_options reading;
	struct report_options report;
	const char *neighbours; /* the function of --callers or --callees, or NULL */
	bool wants_durations, wants_dwt, has_by, has_sort, has_top;
};

reading_job report_durations;
