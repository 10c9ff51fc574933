/* SPDX-License-Identifier: Apache-2.0 */
/* What `cstrace info` shows of a capture, once a decoder has read all of it. */
#pragma once

#include <cstrace/decoder.h>

#include "decoder/output/summary/faults.h"
#include "decoder/output/writer.h"

struct summary {
	const char *path;
	const struct cst_capture *capture;
	const struct cst_decoder *decoder;
	struct hash_map image_gaps; /* from image_gaps_count() */
};

void summary_write_text(struct writer *out, const struct summary *summary);
void summary_write_json(struct writer *out, const struct summary *summary);
