/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "decoder/output/messages/printed-text.h"

int decode_text(struct reading *reading, UNUSED void *context, struct cst_error **error)
{
	struct printed_text text = { .out = &reading->terminal->out,
				     .capture = reading->capture,
				     .is_live = cst_capture_is_live(reading->capture) };
	int result;

	reading->subject = SUBJECT_MESSAGES;
	result = reading_pump(reading, printed_text_feed, &text, error);
	printed_text_finish(&text);
	printed_text_release(&text);
	if (result < 0 || text.bytes)
		return result;
	error_set(error, CST_ERROR_EMPTY, "nothing was written to an ITM port or an STM channel");
	return error_hint(error,
			  "check that the port is enabled; 'cstrace report' shows samples and "
			  "interrupts, and 'cstrace decode' all that the trace holds");
}
