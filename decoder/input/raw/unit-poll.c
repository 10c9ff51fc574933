/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/unit-poll.h"

#include "decoder/input/raw/code-fit.h"

enum {
	GAIN_OF_FIT = 2 * COST_OF_FAULT,
	CONVINCING_MESSAGES = 64,
	ENOUGH_BYTES = 4 << 10,
	MOST_PIECES = 128
};

static bool has_instructions(const struct cst_unit *unit)
{
	return unit->protocol != CST_PROTOCOL_ITM && unit->protocol != CST_PROTOCOL_STM;
}

/* Settings such as the return stack show in no packet, but only the right one fits the code. */
static struct score score_guess(const struct guesses *guesses, const struct guess *guess,
				const struct cst_capture *capture, struct span own,
				bool *is_perfect)
{
	struct score score = { .cost = score_unread(own) };
	enum code_fit fit = FIT_UNKNOWN;

	if (score_can_start(&guess->unit, own))
		score = score_unit(guesses, &guess->unit, own);
	if (score.packets && !score.faults && has_instructions(&guess->unit))
		fit = code_fit(capture, &guess->unit, own);
	*is_perfect = score.syncs && score.packets && !score.faults && !score.doubts &&
		      fit != FIT_BAD &&
		      (has_instructions(&guess->unit) || score.packet_bytes >= CONVINCING_MESSAGES);
	score.cost -= fit == FIT_GOOD ? GAIN_OF_FIT : 0;
	return score;
}

void unit_poll_add(struct unit_poll *poll, const struct guesses *guesses,
		   const struct cst_capture *capture, uint8_t trace_id, struct span own)
{
	const struct guess *perfect = NULL;
	const struct score unread = { .cost = score_unread(own) };
	struct score score = unread;

	poll->bytes += own.size;
	poll->pieces++;
	for (size_t i = 0; i < guesses->count; i++) {
		const struct guess *guess = &guesses->items[i];
		bool is_perfect = false;

		if (guess_cost(guesses, guess, trace_id) < 0)
			continue;
		/* None can do better than a perfect one, so the later ones need no trial. */
		if (!perfect)
			score = score_guess(guesses, guess, capture, own, &is_perfect);
		else if (guess->unit.protocol != perfect->unit.protocol)
			score = unread;
		poll->costs[i] += score.cost + (perfect ? perfect->cost : 0);
		poll->packet_bytes[i] += score.packet_bytes;
		perfect = is_perfect ? guess : perfect;
	}
}

/* A source that reads as nothing keeps the stated protocol, and waits there for a sync. */
static int64_t total_cost(const struct unit_poll *poll, const struct guesses *guesses, size_t index,
			  uint8_t trace_id)
{
	const struct guess *guess = &guesses->items[index];
	int cost = guess_cost(guesses, guess, trace_id);
	bool is_stated =
		guess->unit.protocol == (guesses->protocols[trace_id] ?: guesses->protocol);

	if (cost < 0)
		return INT64_MAX;
	if (poll->packet_bytes[index])
		return poll->costs[index] + cost;
	/* Plain ITM that makes no sense has been refused, unless the user insisted on it. */
	if (!is_stated || (!trace_id && index && guess->unit.protocol == CST_PROTOCOL_ITM))
		return INT64_MAX;
	return poll->costs[index] + cost;
}

const struct guess *unit_poll_winner(const struct unit_poll *poll, const struct guesses *guesses,
				     uint8_t trace_id)
{
	size_t best = 0;

	for (size_t i = 1; i < guesses->count; i++)
		if (total_cost(poll, guesses, i, trace_id) <
		    total_cost(poll, guesses, best, trace_id))
			best = i;
	return &guesses->items[best];
}

size_t unit_poll_evidence(const struct unit_poll *poll, const struct guesses *guesses,
			  uint8_t trace_id)
{
	return poll->packet_bytes[unit_poll_winner(poll, guesses, trace_id) - guesses->items];
}

bool unit_poll_is_over(const struct unit_poll *poll, const struct guesses *guesses,
		       uint8_t trace_id)
{
	return poll->pieces >= MOST_PIECES ||
	       unit_poll_evidence(poll, guesses, trace_id) >= ENOUGH_BYTES;
}
