/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/dwt-profile.h"

int dwt_profile_feed(struct dwt_profile *profile, const struct cst_capture *capture,
		     const struct cst_record *records, size_t count, struct cst_error **error)
{
	if (cst_capture_source(capture, records->source)->unit.protocol != CST_PROTOCOL_ITM)
		return 0;
	for (const struct cst_record *record = records; record < records + count; record++) {
		profile->has_gaps |= record->kind == CST_RECORD_GAP;
		if (!interrupts_take(&profile->interrupts, record) ||
		    (record->kind == CST_RECORD_SOFTWARE &&
		     !pc_samples_take(&profile->samples, &record->event->software)))
			return error_no_memory(error);
	}
	return 0;
}

int dwt_profile_end_capture(struct dwt_profile *profile, const struct cst_capture *capture,
			    struct cst_error **error)
{
	if (!interrupts_end_capture(&profile->interrupts, capture))
		return error_no_memory(error);
	return pc_samples_end_capture(&profile->samples, capture, error);
}

void dwt_profile_release(struct dwt_profile *profile)
{
	pc_samples_release(&profile->samples);
	interrupts_release(&profile->interrupts);
}
