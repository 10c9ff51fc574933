/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/caveats.h"

#define BECAUSE "counts are lower bounds: the trace "

void subject_totals(const struct cst_decoder *decoder, enum subject subject,
		    struct cst_totals *totals)
{
	const struct cst_source *source;

	cst_decoder_totals(decoder, CST_ALL_SOURCES, totals);
	if (subject == SUBJECT_ALL ||
	    !(subject == SUBJECT_MESSAGES ? totals->messages : totals->instructions))
		return;
	for (size_t i = 0; (source = cst_capture_source(cst_decoder_capture(decoder), i)); i++) {
		bool has_messages = source->unit.protocol == CST_PROTOCOL_ITM ||
				    source->unit.protocol == CST_PROTOCOL_STM;
		struct cst_totals other;

		if (has_messages == (subject == SUBJECT_MESSAGES))
			continue;
		cst_decoder_totals(decoder, i, &other);
		for (int reason = 0; reason < CST_GAP_REASON_COUNT; reason++)
			totals->gaps[reason] -= other.gaps[reason];
	}
}

void caveats_add(struct caveats *caveats, const struct cst_capture *capture,
		 const struct cst_decoder *decoder)
{
	struct cst_totals totals;

	subject_totals(decoder, SUBJECT_INSTRUCTIONS, &totals);
	caveats->instructions += totals.instructions;
	for (int reason = 0; reason < CST_GAP_REASON_COUNT; reason++) {
		caveats->gaps += totals.gaps[reason];
		caveats->losses += cst_gap_is_loss(reason) ? totals.gaps[reason] : 0;
	}
	caveats->is_filtered |= cst_capture_is_filtered(capture);
	caveats->has_ticks |= !cst_capture_has_clock(capture);
	caveats->is_sampled |= cst_capture_is_sampled(capture);
}

const char *caveats_describe(const struct caveats *caveats)
{
	static const char *const texts[2][2][2] = {
		{ { NULL, BECAUSE "has gaps" },
		  { BECAUSE "is sampled", BECAUSE "is sampled and has gaps" } },
		{ { BECAUSE "is filtered", BECAUSE "is filtered and has gaps" },
		  { BECAUSE "is filtered and sampled",
		    BECAUSE "is filtered, sampled and has gaps" } },
	};

	return texts[caveats->is_filtered][caveats->is_sampled][caveats->gaps != 0];
}

int caveats_check_empty(const struct caveats *caveats, struct cst_error **error)
{
	if (caveats->instructions)
		return 0;
	error_set(error, CST_ERROR_EMPTY,
		  "no instruction was decoded, so there is nothing to write");
	return error_hint(error, "'cstrace info' shows what the capture holds");
}
