/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/framing-search.h"

#include <inttypes.h>

#include "decoder/input/raw/itm-start.h"

enum {
	/* By how much frames must beat the plain reading, which assumes less. */
	LEAD_OF_FRAMES = COST_OF_FAULT,
	COST_OF_PORT = CLEAR_LEAD,
	COST_OF_BREAK = COST_OF_FAULT,
	SURE_STRETCH = 96, /* of a source that is surely real */
	SURE_PACKET_BYTES = 1024,
	SEED_SAMPLE = 16 << 10,
};

static bool is_plain_itm(const struct guesses *guesses)
{
	return (guesses->known[0] ? guesses->known[0]->protocol : guesses->protocol) ==
	       CST_PROTOCOL_ITM;
}

static struct framing_answer read_plain(const struct framing_question *question, struct span sample)
{
	struct framing_answer answer = { .framing = CST_FRAMING_NONE };

	if (is_plain_itm(question->guesses) && !question->has_first_byte)
		answer.start = itm_find_start(sample);
	answer.score = score_source(question->guesses, 0, span_from(sample, answer.start));
	answer.score.cost += score_unread(span_part(sample, 0, answer.start));
	return answer;
}

/* Learns the IDs that read well from a sync packet at some start, and the one that reads best. */
static void find_sure_ids(struct frame_scorer *scorer, struct span sample, bool *is_known)
{
	int64_t best_stretch = CLEAR_LEAD;
	uint8_t best_id = PADDING_ID;

	for (unsigned int i = 0; i < FRAME_SIZE; i++) {
		struct score by_id[TRACE_ID_COUNT] = { 0 };

		score_frames(scorer,
			     span_from(sample, frames_possible_start(scorer->framing, sample, i)),
			     by_id);
		for (int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++) {
			is_known[id] |= (by_id[id].syncs || id == USUAL_ITM_ID) &&
					by_id[id].best_stretch >= SURE_STRETCH;
			if (by_id[id].best_stretch > best_stretch) {
				best_stretch = by_id[id].best_stretch;
				best_id = id;
			}
		}
	}
	is_known[best_id] = best_id != PADDING_ID;
}

static void add_run(struct framing_answer *answer, struct aligner *aligner, struct span run,
		    bool follows_loss)
{
	struct score score = score_frames(&aligner->checker.scorer, run, NULL);

	score_add(&answer->score, &score);
	answer->score.cost += follows_loss ? COST_OF_BREAK : 0;
}

/* Reads the sample as the whole buffer would be read, slips and all. */
static void read_runs(struct framing_answer *answer, struct aligner *aligner, struct span sample)
{
	bool has_run = false;

	for (size_t at = 0; at < sample.size;) {
		struct span rest = span_from(sample, at);
		struct aligner_step step = aligner_next(aligner, rest, SUPPLY_ENDS);

		answer->score.cost +=
			frames_score_unread(answer->framing, span_part(rest, 0, step.skipped));
		if (step.size && !has_run) {
			answer->start = at;
			answer->rival_framing =
				aligner->last_choice.has_rival ? answer->framing : CST_FRAMING_AUTO;
			answer->rival_start =
				at - aligner->last_choice.start + aligner->last_choice.rival;
		}
		if (step.size)
			add_run(answer, aligner, span_part(rest, 0, step.size),
				step.follows_loss && has_run);
		has_run |= step.size > 0;
		at += step.skipped + step.size;
	}
}

static struct framing_answer read_frames(const struct framing_question *question,
					 enum cst_framing framing, struct span sample,
					 struct aligner *aligner)
{
	struct framing_answer answer = { .framing = framing };
	struct frame_scorer *scorer = &aligner->checker.scorer;
	struct span seed = span_part(sample, 0, MIN(sample.size, (size_t)SEED_SAMPLE));

	aligner_init(aligner, question->guesses, framing);
	memcpy(answer.is_known, scorer->is_known, sizeof(answer.is_known));
	if (framing != CST_FRAMING_DSTREAM) {
		find_sure_ids(scorer, seed, answer.is_known);
		if (seed.size < sample.size && !memchr(answer.is_known, true, TRACE_ID_COUNT))
			find_sure_ids(scorer, sample, answer.is_known);
	}
	memcpy(scorer->is_known, answer.is_known, sizeof(answer.is_known));
	aligner->is_aligned |= question->has_first_byte;
	read_runs(&answer, aligner, sample);
	/* A DSTREAM slips nowhere, so faults in its frames cannot be cut out. */
	if (framing == CST_FRAMING_DSTREAM && !score_is_sound(&answer.score))
		answer.score.cost += (int64_t)sample.size;
	answer.score.cost += framing == CST_FRAMING_MEMORY ? 0 : COST_OF_PORT;
	/* Frames that name no source explain nothing. */
	if (framing != CST_FRAMING_DSTREAM && !frame_scorer_knows_any(scorer))
		answer.score.cost += (int64_t)sample.size;
	return answer;
}

/* Most buffers are sound frames from their first byte, and no other reading could beat that. */
static bool is_sound_memory(const struct framing_question *question, struct span sample,
			    struct aligner *aligner, struct framing_answer *answer)
{
	struct frame_checker *checker = &aligner->checker;
	struct span start = span_part(sample, 0, MIN(sample.size, (size_t)SEED_SAMPLE));
	struct score by_id[TRACE_ID_COUNT] = { 0 };

	aligner_init(aligner, question->guesses, CST_FRAMING_MEMORY);
	*answer = (struct framing_answer){ .framing = CST_FRAMING_MEMORY,
					   .score = score_frames(&checker->scorer, start, by_id) };
	for (int id = FIRST_TRACE_ID; id <= LAST_TRACE_ID; id++)
		answer->is_known[id] = checker->scorer.is_known[id] |= by_id[id].syncs > 0;
	return answer->score.syncs && !answer->score.faults && answer->score.flagged_frames &&
	       answer->score.packet_bytes >= SURE_PACKET_BYTES &&
	       frame_check(checker, start, start.size).at == start.size;
}

static bool is_worth_trying(const struct framing_question *question, enum cst_framing framing,
			    struct span sample)
{
	static const uint8_t full_sync[] = { 0xff, 0xff, 0xff, 0x7f };
	size_t size = framing == CST_FRAMING_DSTREAM ? 4 : 2;

	if (question->allowed == FRAMING_BIT(framing))
		return true;
	if (framing == CST_FRAMING_DSTREAM &&
	    (sample.size < DSTREAM_BLOCK ||
	     (sample.size % DSTREAM_BLOCK && sample.size < SEED_SAMPLE)))
		return false;
	return question->allowed & FRAMING_BIT(framing) &&
	       (framing == CST_FRAMING_MEMORY ||
		memmem(sample.bytes, sample.size, full_sync + sizeof(full_sync) - size, size));
}

static void note_rival(struct framing_answer *best, const struct framing_answer *other)
{
	if (best->score.packets && other->score.packets &&
	    best->score.digest != other->score.digest) {
		best->rival_framing = other->framing;
		best->rival_start = other->start;
	}
}

static struct framing_answer plain_or_framed(struct framing_answer plain,
					     struct framing_answer framed)
{
	int64_t lead = plain.score.cost - framed.score.cost;

	/* A sync packet often lies whole in a frame, and what follows it then reads for a while. */
	if (plain.score.faults && plain.score.syncs && framed.score.syncs && !framed.score.faults)
		lead = MAX(lead, framed.score.packet_bytes >= plain.score.packet_bytes
					 ? LEAD_OF_FRAMES
					 : 1);
	if (!framed.framing || lead <= 0)
		return plain;
	if (lead >= LEAD_OF_FRAMES || !plain.score.packets)
		return framed;
	note_rival(&plain, &framed);
	return plain;
}

struct framing_answer framing_search(const struct framing_question *question, struct span sample,
				     struct aligner *aligner)
{
	struct framing_answer best = { 0 }, answer;

	if (question->allowed & FRAMING_BIT(CST_FRAMING_MEMORY) &&
	    is_sound_memory(question, sample, aligner, &answer))
		return answer;
	for (int framing = CST_FRAMING_MEMORY; framing <= CST_FRAMING_DSTREAM; framing++) {
		if (!is_worth_trying(question, framing, sample))
			continue;
		answer = read_frames(question, framing, sample, aligner);
		if (!best.framing || answer.score.cost < best.score.cost)
			best = answer;
	}
	if (!(question->allowed & FRAMING_BIT(CST_FRAMING_NONE)))
		return best;
	return plain_or_framed(read_plain(question, sample), best);
}

/* Nearly any bytes hold ITM packets, but noise also holds a bad one for every few. */
static bool is_noise(const struct framing_question *question, const struct framing_answer *answer)
{
	const struct score *score = &answer->score;

	return answer->framing == CST_FRAMING_NONE && is_plain_itm(question->guesses) &&
	       !question->has_first_byte && !score->syncs &&
	       (score->packets ? answer->start > 8 * score->packet_bytes + FRAME_SIZE
			       : score->cost > 0);
}

/* A sync packet often lies whole in a frame, so damaged frames read as plain for a few bytes after
 * each. */
static bool fails_after_most_syncs(const struct framing_question *question,
				   const struct framing_answer *answer)
{
	const struct score *score = &answer->score;

	return answer->framing == CST_FRAMING_NONE &&
	       question->allowed != FRAMING_BIT(CST_FRAMING_NONE) &&
	       !is_plain_itm(question->guesses) && score->faults > 1 &&
	       3 * score->faults >= 2 * score->syncs;
}

int framing_check_answer(const struct framing_question *question,
			 const struct framing_answer *answer, uint64_t offset,
			 struct cst_error **error)
{
	if (is_noise(question, answer)) {
		error_set(error, CST_ERROR_BAD_INPUT,
			  "%s does not read as ITM packets, with or without frames",
			  question->name);
		return error_hint(error,
				  "check that the probe's baud rate fits the core's clock, and "
				  "--protocol; --framing=none --first-byte=0 reads it as it is");
	}
	if (fails_after_most_syncs(question, answer)) {
		error_set(error, CST_ERROR_BAD_INPUT,
			  "%s does not read cleanly, with or without frames", question->name);
		return error_hint(error, "check --protocol, and give the unit's registers with "
					 "--reg or --core-type; --framing=none reads it as it is");
	}
	if (!answer->rival_framing)
		return 0;
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s can be read in two ways, which give different trace", question->name);
	return error_hint(error,
			  "choose --framing=%s --first-byte=%" PRIu64
			  " or --framing=%s --first-byte=%" PRIu64,
			  manifest_framing_names[answer->framing], offset + answer->start,
			  manifest_framing_names[answer->rival_framing],
			  offset + answer->rival_start);
}
