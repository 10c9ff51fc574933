/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How well a reading explains some bytes. Every reading is charged on one scale, so that any two
 * can be compared. A byte that is left unread costs 1, unless it is zero. What true trace never
 * holds, such as a bad packet, costs more, and a sync packet, which chance never makes, earns.
 */
#pragma once

#include "common/util/span.h"
#include "decoder/input/raw/guesses.h"

enum {
	COST_OF_FAULT = 16,
	/* Readings that differ by less than this are as good as each other. */
	CLEAR_LEAD = 4,
};

struct score {
	int64_t cost;
	uint64_t digest; /* of what the reading says, to tell whether two differ */
	size_t packets, packet_bytes, faults, syncs;
	size_t doubts; /* packets that are well formed, but that such a unit would hardly send */
	size_t flagged_frames; /* those whose last byte is not zero */
	int64_t best_stretch; /* the most that a part of one source gained over being left unread */
};

static inline struct span span_part(struct span span, size_t start, size_t end)
{
	return (struct span){ span.bytes + start, end - start };
}

/* Whether a reading has found packets, and few faults among them. */
static inline bool score_is_sound(const struct score *score)
{
	return score->packets && score->packet_bytes >= (size_t)4 * COST_OF_FAULT * score->faults;
}

/* What it costs to leave @span unread. */
int64_t score_unread(struct span span);
void score_add(struct score *sum, const struct score *more);

/* Reads one source's bytes as @unit wrote them. */
struct score score_unit(const struct guesses *guesses, const struct cst_unit *unit,
			struct span own);
/* The same for the best unit that the source with @trace_id may have, with its own cost. */
struct score score_source(const struct guesses *guesses, uint8_t trace_id, struct span own);
/* Whether @own holds what could be a sync packet of @unit, or that unit needs none. */
bool score_can_start(const struct cst_unit *unit, struct span own);
