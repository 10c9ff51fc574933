/* SPDX-License-Identifier: Apache-2.0 */
/* Takes one source out of a sink's bytes, scrubs it, and puts what is left in frames again. */
#pragma once

#include "decoder/frame/deframer.h"
#include "decoder/scrub/scrubber.h"

struct source_scrubber {
	struct deframer deframer;
	struct scrubber scrubber;
};

void source_scrubber_init(struct source_scrubber *source, const struct cst_unit *unit,
			  enum cst_framing framing, const struct scrub_rule *rule);
/*
 * Appends to @output: unframed bytes if the input is unframed, and otherwise CST_FRAMING_MEMORY.
 * False when memory runs out.
 */
bool source_scrubber_feed(struct source_scrubber *source, const uint8_t *bytes, size_t size,
			  bool is_last, byte_list *output);
void source_scrubber_free(struct source_scrubber *source);
