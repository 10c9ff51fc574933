/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the bytes that a program wrote to ITM ports or STM channels together again, as lines of
 * text. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/array.h"
#include "common/util/hash-map.h"
#include "decoder/output/writer.h"

/* Set the first three members, and zero the rest. */
struct printed_text {
	struct writer *out;
	const struct cst_capture *capture;
	bool is_live; /* show a line as it grows, not only once it is whole */

	uint64_t bytes; /* that the messages held */
	ARRAY(struct text_source) sources;
	ARRAY(struct text_line) lines; /* one for each channel */
	struct hash_map lines_by_channel;
	size_t open_line; /* one more than the index of the line that the output stands in, or 0 */
	size_t last_line; /* the same for the line that was last written to */
};

/* A record consumer. */
int printed_text_feed(void *text, const struct cst_record *records, size_t count,
		      struct cst_error **error);
/* Writes the lines that never ended. */
void printed_text_finish(struct printed_text *text);
void printed_text_release(struct printed_text *text);
