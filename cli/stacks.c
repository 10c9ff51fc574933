/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/stacks.h"

int read_stacks(struct reading *reading, struct call_stacks *stacks, struct caveats *caveats,
		struct cst_error **error)
{
	call_stacks_start_capture(stacks, reading->capture, reading->decoder);
	if (call_stacks_expect_tails(stacks, reading->tail_bytes, error) < 0 ||
	    reading_pump(reading, call_stacks_feed, stacks, error) < 0 ||
	    call_stacks_end_capture(stacks, error) < 0)
		return -1;
	if (caveats)
		caveats_add(caveats, reading->capture, reading->decoder);
	return 0;
}

int check_instructions(const struct reading *reading, const struct caveats *caveats,
		       struct cst_error **error)
{
	if (cst_decoder_explain_empty(reading->decoder, CST_ALL_SOURCES, NULL) < 0)
		return 0;
	return caveats_check_empty(caveats, error);
}
