/* SPDX-License-Identifier: Apache-2.0 */
/* A timeline in the Trace Event format, which Perfetto and speedscope read. */
#pragma once

#include "decoder/analysis/timeline.h"
#include "decoder/output/profile/labels.h"

/* What was folded away, as a new string. NULL if nothing was. */
char *trace_event_describe_folding(const struct timeline *timeline,
				   const struct profile_source *source);
/* Which threads have instructions for a clock: a constant, or NULL if none does. */
const char *trace_event_describe_clock(const struct timeline *timeline);

void trace_event_write(const struct timeline *timeline, const struct profile_source *source,
		       struct writer *out);
