/* SPDX-License-Identifier: Apache-2.0 */
/* Lines in the margin that join a function's jumps to their targets. */
#pragma once

#include "decoder/analysis/annotation.h"
#include "decoder/output/writer.h"

/* A jump that finds no free track gets no arrow. Its text still names its target. */
enum { MAX_ARROW_TRACKS = 8 };

/* A zeroed one has none. */
struct jump_arrows {
	ARRAY(struct arrow_row) rows; /* by instruction */
	unsigned int tracks;
};

/* Only jumps that were taken get one. False when memory runs out. */
bool jump_arrows_lay_out(struct jump_arrows *arrows, const struct annotation *annotation);
/* The margin beside an instruction, or with @is_above beside a line that comes before it. */
void jump_arrows_write(const struct jump_arrows *arrows, size_t index, bool is_above,
		       struct writer *out);
void jump_arrows_release(struct jump_arrows *arrows);
