/* SPDX-License-Identifier: Apache-2.0 */
/* The units that may have written a buffer, given what the user stated and what the image says. */
#pragma once

#include "decoder/frame/deframer.h"
#include "decoder/input/capture.h"

enum { MAX_GUESSES = 48, USUAL_ITM_ID = 1 };

struct guess {
	struct cst_unit unit;
	int cost; /* how much less likely it is than the typical unit; see score.h */
	const char *core; /* what the unit is typical of, if it is not the protocol's default */
};

struct guesses {
	struct guess items[MAX_GUESSES]; /* those of the stated protocol come first */
	size_t count;
	enum cst_protocol protocol; /* the stated one */
	enum cst_profile profile; /* CST_PROFILE_AUTO if nothing tells */
	/* By trace ID: the protocol that was stated for it, or CST_PROTOCOL_UNKNOWN. */
	uint8_t protocols[TRACE_ID_COUNT];
	/* By trace ID, with unformatted bytes under 0: the unit, where a snapshot describes it. */
	const struct cst_unit *known[TRACE_ID_COUNT];
};

/* @stated has a bit for each register of @unit that is certain. The rest may be replaced. */
void guesses_init(struct guesses *guesses, const struct cst_unit *unit, uint32_t stated,
		  enum cst_profile profile);
bool guesses_have(const struct guesses *guesses, enum cst_protocol protocol);
/* What @guess costs for the source with @trace_id, or -1 if it is ruled out there. */
int guess_cost(const struct guesses *guesses, const struct guess *guess, uint8_t trace_id);
