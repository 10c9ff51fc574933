/* SPDX-License-Identifier: Apache-2.0 */
/* Chooses the byte at which frames start, by scoring each that they could start at. */
#pragma once

#include "decoder/input/raw/frame-score.h"

/* Sets of starts, by their index in frames_possible_start(). */
enum { EVEN_STARTS = 0x5555, ODD_STARTS = 0xaaaa, ALL_STARTS = 0xffff };

struct alignment {
	size_t start;
	struct score score;
	int64_t lead; /* over the next best */
	bool has_rival; /* another start is as good, and reads differently */
	size_t rival;
};

/* With @is_file_start, the very first byte is the likeliest. */
struct alignment alignment_choose(struct frame_scorer *scorer, struct span bytes,
				  unsigned int starts, bool is_file_start);
