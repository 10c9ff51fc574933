/* SPDX-License-Identifier: Apache-2.0 */
/* The callgrind format, for KCachegrind and callgrind_annotate. */
#pragma once

#include "decoder/analysis/call-graph.h"
#include "decoder/output/profile/labels.h"

void callgrind_write(struct call_graph *graph, const struct caveats *caveats, const char *title,
		     struct writer *out);
