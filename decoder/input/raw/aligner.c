/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/aligner.h"

enum {
	/* Noise seldom passes for frames for this long. */
	SHORTEST_RUN = 3 * FRAME_SIZE,
	/* A fault may yet show that these last bytes are not sound. */
	HELD_BACK = FRAME_CHECK_REACH / 2,
	/* Fewer bytes of packets cannot vouch for frames that are still to come. */
	ENOUGH_PACKET_BYTES = 64,
};

void aligner_init(struct aligner *aligner, const struct guesses *guesses, enum cst_framing framing)
{
	struct frame_scorer *scorer = &aligner->checker.scorer;

	scorer->guesses = guesses;
	scorer->framing = framing;
	for (int id = 0; id < TRACE_ID_COUNT; id++)
		scorer->is_known[id] =
			id != PADDING_ID && (guesses->known[id] || guesses->protocols[id]);
	aligner->checker.has_filled_padding = false;
	aligner->is_aligned = framing == CST_FRAMING_NONE || framing == CST_FRAMING_DSTREAM;
	aligner->has_begun = aligner->has_lost = false;
	aligner->doubtful = 0;
	aligner->last_choice = (struct alignment){ 0 };
}

static struct aligner_step skip(struct aligner *aligner, struct span bytes, size_t size)
{
	aligner->has_lost |=
		frames_score_unread(aligner->checker.scorer.framing, span_part(bytes, 0, size)) > 0;
	aligner->has_begun |= size > 0;
	return (struct aligner_step){ .skipped = size };
}

/* How many of @bytes can be frames. Just after damage, a strange ID is taken for more of it. */
static size_t measure(struct aligner *aligner, struct span bytes, bool is_after_damage)
{
	struct frame_checker *checker = &aligner->checker;

	if (is_after_damage && frame_scorer_knows_any(&checker->scorer)) {
		size_t known = frame_check_known_ids(checker, span_first(bytes, SHORTEST_RUN));

		if (known < SHORTEST_RUN)
			return known;
	}
	return frame_check_ids(checker, bytes);
}

/* The first stretch of @bytes that can be frames, and the starts that they can have within it. */
static struct span find_stretch(struct aligner *aligner, struct span bytes, unsigned int *starts)
{
	size_t from[2] = { 0, 1 };

	for (;;) {
		int parity = from[1] < from[0];
		struct span rest = span_from(bytes, from[parity]);
		bool is_after_damage = aligner->has_lost || from[parity] > 1;
		size_t size = measure(aligner, rest, is_after_damage), other;

		if (size < rest.size && size < SHORTEST_RUN) {
			from[parity] += size + 2;
			continue;
		}
		other = 1 + measure(aligner, span_from(rest, 1), is_after_damage);
		*starts = other >= rest.size || other > SHORTEST_RUN ? ALL_STARTS : EVEN_STARTS;
		rest.bytes = bytes.bytes + bytes.size - rest.size;
		return span_first(rest, MAX(size, other));
	}
}

/* Where the stretch ends at a fault, leaves every start the same number of bytes over. */
static struct span even_out(struct span stretch)
{
	stretch.size -= MIN(stretch.size, (stretch.size + 1) % FRAME_SIZE);
	return stretch;
}

/* A few packets can vouch for a start only if there is little else to explain. */
static bool is_thin(const struct aligner *aligner, struct span stretch)
{
	int64_t explained = (int64_t)aligner->last_choice.score.packet_bytes;

	return explained < ENOUGH_PACKET_BYTES &&
	       4 * explained <= frames_score_unread(aligner->checker.scorer.framing, stretch);
}

static struct aligner_step seek(struct aligner *aligner, struct span bytes, enum supply supply)
{
	struct span window = span_part(bytes, 0, MIN(bytes.size, (size_t)MAX_SCORED)), stretch;
	bool is_full = window.size == MAX_SCORED, is_open, is_file_start;
	struct alignment *choice = &aligner->last_choice;
	unsigned int starts;
	size_t before;

	if (!is_full && supply == SUPPLY_GOES_ON)
		return (struct aligner_step){ 0 };
	stretch = find_stretch(aligner, window, &starts);
	before = stretch.bytes - bytes.bytes;
	is_open = before + stretch.size == window.size && (is_full || supply != SUPPLY_ENDS);
	/* Judge a stretch with as much of it in view as there can be. */
	if (is_open && before > FRAME_CHECK_REACH)
		return skip(aligner, bytes, before - FRAME_CHECK_REACH / 2);
	is_file_start = !aligner->has_begun && !before;
	*choice = alignment_choose(&aligner->checker.scorer,
				   is_file_start && stretch.size == bytes.size ? stretch
									       : even_out(stretch),
				   starts, is_file_start);
	if (is_open && (choice->has_rival || is_thin(aligner, stretch)) &&
	    (is_full || !choice->score.packets || choice->has_rival || aligner->has_begun))
		return skip(aligner, bytes, is_full ? MAX_SCORED / 2 : 0);
	if (aligner->has_begun && (choice->has_rival || !score_is_sound(&choice->score)))
		return skip(aligner, bytes, MAX(before + stretch.size, MIN(bytes.size, 1U)));
	choice->start += before;
	choice->rival += before;
	aligner->is_aligned = true;
	return skip(aligner, bytes, choice->start);
}

static struct aligner_step pass(struct aligner *aligner, size_t size)
{
	struct aligner_step step = { .size = size, .follows_loss = size && aligner->has_lost };

	aligner->has_lost &= !size;
	aligner->has_begun |= size > 0;
	return step;
}

static struct aligner_step follow(struct aligner *aligner, struct span bytes, enum supply supply)
{
	enum cst_framing framing = aligner->checker.scorer.framing;
	bool goes_on = supply == SUPPLY_GOES_ON;
	size_t limit = bytes.size - (goes_on ? MIN(bytes.size, (size_t)FRAME_CHECK_REACH) : 0);
	struct frame_fault fault = { bytes.size, bytes.size };
	struct aligner_step step;

	if (framing == CST_FRAMING_NONE)
		return pass(aligner, bytes.size);
	if (framing != CST_FRAMING_DSTREAM)
		fault = frame_check(&aligner->checker, bytes, limit);
	if (fault.at == bytes.size && supply == SUPPLY_ENDS && framing != CST_FRAMING_DSTREAM)
		fault = frame_check_end(&aligner->checker, bytes);
	if (fault.at == bytes.size && supply == SUPPLY_ENDS)
		return pass(aligner, bytes.size);
	if (fault.at == bytes.size)
		fault.sound = limit - (goes_on ? MIN(limit, (size_t)HELD_BACK) : 0);
	step = pass(aligner, frames_whole_size(framing, span_part(bytes, 0, fault.sound)));
	if (fault.at < bytes.size) {
		aligner->is_aligned = false;
		aligner->has_lost = aligner->has_begun = true;
		aligner->doubtful = fault.at + 1 - step.size;
	}
	return step;
}

struct aligner_step aligner_next(struct aligner *aligner, struct span bytes, enum supply supply)
{
	struct aligner_step step = { 0 };

	if (!aligner->is_aligned && !aligner->doubtful && bytes.size)
		step = seek(aligner, bytes, supply);
	if (aligner->is_aligned && !step.skipped)
		step = follow(aligner, bytes, supply);
	if (step.size || step.skipped)
		return step;
	step.skipped = aligner->doubtful;
	aligner->doubtful = 0;
	return step;
}
