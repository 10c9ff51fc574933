/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw/itm-syncs.h"

#include "decoder/input/raw/frame-score.h"
#include "decoder/input/raw/itm-start.h"
#include "decoder/protocol/itm/itm.h"

struct sync_check {
	struct guesses guesses;
	struct frame_scorer scorer;
	uint8_t bytes[MAX_SCORED];
};

static int check_source(struct cst_capture *capture, const struct fragment *fragment,
			struct cst_source *source, struct cst_error **error)
{
	cleanup_free struct sync_check *check = calloc(1, sizeof(*check));
	struct cst_unit without = source->unit;
	struct score score;
	struct span own;

	if (!check)
		return error_no_memory(error);
	own = (struct span){ check->bytes, MIN(fragment->size, sizeof(check->bytes)) };
	if (capture_read(capture, fragment, 0, check->bytes, own.size, error) < 0)
		return -1;
	check->scorer.framing = capture->buffers.items[fragment->buffer].framing;
	own = frame_scorer_take(&check->scorer, own, source->trace_id);
	without.registers[CST_ITMTCR] =
		(without.registers[CST_ITMTCR] | ITMTCR_ENABLED) & ~ITMTCR_SYNC;
	score = score_unit(&check->guesses, &without, own);
	if (score_is_sound(&score) && (!score.syncs || !itm_find_start(own)) &&
	    score.cost + CLEAR_LEAD <= score_unit(&check->guesses, &source->unit, own).cost)
		source->unit = without;
	return 0;
}

int itm_syncs_check(struct cst_capture *capture, struct cst_error **error)
{
	array_for_each(fragment, &capture->fragments) {
		/* Only the first fragment of a buffer is looked at, and each buffer's lie together.
		 */
		if (fragment > capture->fragments.items && fragment[-1].buffer >= fragment->buffer)
			continue;
		array_for_each(index, &capture->buffers.items[fragment->buffer].sources) {
			struct cst_source *source = &capture->sources.items[*index].public;

			if (source->unit.protocol == CST_PROTOCOL_ITM &&
			    !itm_sends_no_sync(&source->unit) &&
			    check_source(capture, fragment, source, error) < 0)
				return -1;
		}
	}
	return 0;
}
