/* SPDX-License-Identifier: Apache-2.0 */
/* Chooses the unit behind one trace ID, from as many pieces of its bytes as that takes. */
#pragma once

#include "decoder/input/raw/score.h"

/* A zeroed one has seen nothing. */
struct unit_poll {
	int64_t costs[MAX_GUESSES];
	size_t packet_bytes[MAX_GUESSES];
	uint64_t bytes;
	uint64_t namings; /* how often the frames of those pieces named the ID */
	unsigned int pieces;
};

/* The code that @capture maps, if any, has a say too. */
void unit_poll_add(struct unit_poll *poll, const struct guesses *guesses,
		   const struct cst_capture *capture, uint8_t trace_id, struct span own);
const struct guess *unit_poll_winner(const struct unit_poll *poll, const struct guesses *guesses,
				     uint8_t trace_id);
/* How many bytes the winner has read as packets. */
size_t unit_poll_evidence(const struct unit_poll *poll, const struct guesses *guesses,
			  uint8_t trace_id);
/* Whether it has seen enough, or has looked for long enough. */
bool unit_poll_is_over(const struct unit_poll *poll, const struct guesses *guesses,
		       uint8_t trace_id);
