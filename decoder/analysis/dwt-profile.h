/* SPDX-License-Identifier: Apache-2.0 */
/* What a Cortex-M's DWT tells of where the time went, for trace that has no instructions. */
#pragma once

#include "decoder/analysis/interrupts.h"
#include "decoder/analysis/pc-samples.h"

struct dwt_profile {
	struct pc_samples samples;
	struct interrupts interrupts;
	bool has_gaps;
};

/* Passes over a batch that is not an ITM's at once. */
int dwt_profile_feed(struct dwt_profile *profile, const struct cst_capture *capture,
		     const struct cst_record *records, size_t count, struct cst_error **error);
int dwt_profile_end_capture(struct dwt_profile *profile, const struct cst_capture *capture,
			    struct cst_error **error);
void dwt_profile_release(struct dwt_profile *profile);
