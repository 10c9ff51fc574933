/* SPDX-License-Identifier: Apache-2.0 */
/* What `cstrace report --durations` prints. */
#pragma once

#include "decoder/analysis/durations.h"
#include "decoder/output/profile/labels.h"

struct durations_page {
	const struct durations *durations; /* finished, and of one call or more */
	struct profile_source source;
	const char *pattern;
	bool is_by_time;
};

void durations_write_text(const struct durations_page *page, struct writer *out);
void durations_write_json(const struct durations_page *page, struct writer *out);
