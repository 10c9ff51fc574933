/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/stacks.h"

int read_stacks(struct reading *reading, struct cst_stacks *stacks, struct caveats *caveats,
		struct cst_error **error)
{
	cst_decoder_allow_paths(reading->decoder, true);
	if (cst_stacks_start(stacks, reading->decoder, error) < 0 ||
	    reading_pump(reading, stacks_feed, stacks, error) < 0 ||
	    cst_stacks_finish(stacks, error) < 0)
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
