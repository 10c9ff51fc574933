/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/alignment.h"

enum {
	GAIN_OF_FIRST_BYTE = 2 * CLEAR_LEAD,
	/* A run can be short, and then what each start leaves over weighs more than it should. */
	CLEAR_LEAD_AFTER_LOSS = 3 * CLEAR_LEAD,
	/* Most often this many bytes give such a lead that the rest need no scoring. */
	FIRST_LOOK = 256,
	SURE_LEAD = 4 * COST_OF_FAULT,
};

/* Where the last byte of every frame is zero, it does not matter which byte is taken for it. */
static bool reads_alike(const struct score *a, const struct score *b)
{
	return a->digest == b->digest ||
	       !(a->faults || b->faults || a->flagged_frames || b->flagged_frames);
}

static struct score score_start(struct frame_scorer *scorer, struct span bytes, size_t start)
{
	struct score score = score_frames(scorer, span_from(bytes, start), NULL);

	score.cost += frames_score_unread(scorer->framing, span_part(bytes, 0, start));
	return score;
}

static struct alignment compare(struct frame_scorer *scorer, struct span bytes, unsigned int starts,
				bool is_file_start)
{
	struct alignment best = { .score.cost = INT64_MAX, .lead = INT64_MAX };
	struct score scores[FRAME_SIZE];
	size_t places[FRAME_SIZE], count = 0;

	for (unsigned int i = 0; i < FRAME_SIZE; i++) {
		if (!BIT(starts, i))
			continue;
		places[count] = frames_possible_start(scorer->framing, bytes, i);
		scores[count] = score_start(scorer, bytes, places[count]);
		scores[count].cost -= is_file_start && !i ? GAIN_OF_FIRST_BYTE : 0;
		if (scores[count].cost < best.score.cost) {
			best.score = scores[count];
			best.start = places[count];
		}
		count++;
	}
	for (size_t i = 0; i < count; i++) {
		int64_t lead = scores[i].cost - best.score.cost;

		if (places[i] == best.start)
			continue;
		best.lead = MIN(best.lead, lead);
		if (lead < (is_file_start ? CLEAR_LEAD : CLEAR_LEAD_AFTER_LOSS) &&
		    scores[i].packets && !reads_alike(&scores[i], &best.score)) {
			best.has_rival = true;
			best.rival = places[i];
		}
	}
	return best;
}

struct alignment alignment_choose(struct frame_scorer *scorer, struct span bytes,
				  unsigned int starts, bool is_file_start)
{
	struct alignment earlier = { 0 };

	/* One byte short of whole frames, every start leaves the same number of bytes over. */
	for (size_t size = FIRST_LOOK;; size = MIN(4 * size, (size_t)MAX_SCORED)) {
		struct alignment best =
			compare(scorer, span_first(bytes, size - 1), starts, is_file_start);
		bool is_sound = score_is_sound(&best.score);

		/* A longer look can reach past a slip, and then no start fits it all. */
		if (!is_sound && earlier.score.packets)
			return earlier;
		if (size > bytes.size || size == MAX_SCORED ||
		    (is_sound && best.lead >= SURE_LEAD && best.score.packet_bytes >= SURE_LEAD))
			return best;
		if (is_sound && best.lead >= COST_OF_FAULT)
			earlier = best;
	}
}
