/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/scrub/source-scrubber.h"

#include "common/util/macros.h"
#include "decoder/scrub/framer.h"

/* Small enough for every step to find its input in the cache. */
enum { PIECE_SIZE = 64 << 10 };

void source_scrubber_init(struct source_scrubber *source, const struct cst_unit *unit,
			  enum cst_framing framing, const struct scrub_rule *rule)
{
	deframer_init(&source->deframer, framing, cst_unit_trace_id(unit), 0);
	scrubber_init(&source->scrubber, unit, rule);
}

static bool pass_on(struct source_scrubber *source, bool is_last, byte_list *output)
{
	byte_list *kept = &source->scrubber.kept;

	if (source->deframer.framing != CST_FRAMING_NONE)
		return framer_pack(kept, source->deframer.wanted_id, is_last, output);
	if (!array_reserve(output, kept->count))
		return false;
	if (kept->count)
		memcpy(output->items + output->count, kept->items, kept->count);
	output->count += kept->count;
	kept->count = 0;
	return true;
}

bool source_scrubber_feed(struct source_scrubber *source, const uint8_t *bytes, size_t size,
			  bool is_last, byte_list *output)
{
	struct scrubber *scrubber = &source->scrubber;

	for (size_t done = 0; done < size;) {
		struct deframed piece;

		if (!array_reserve(&scrubber->input, PIECE_SIZE + DEFRAMER_SLACK))
			return false;
		piece = deframer_run(&source->deframer, bytes + done, MIN(size - done, PIECE_SIZE),
				     scrubber->input.items + scrubber->input.count);
		scrubber->input.count += piece.produced;
		done += piece.used;
		if (!scrubber_run(scrubber, piece.barrier) || !pass_on(source, false, output))
			return false;
		/* The stream breaks here, and nothing after it may be joined to what was kept. */
		scrubber->has_lost |= piece.barrier && scrubber->is_keeping;
		scrubber->is_keeping &= !piece.barrier;
	}
	return !is_last || (scrubber_run(scrubber, true) && pass_on(source, true, output));
}

void source_scrubber_free(struct source_scrubber *source)
{
	scrubber_free(&source->scrubber);
}
