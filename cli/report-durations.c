/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/functions.h"
#include "cli/report.h"
#include "cli/stacks.h"
#include "decoder/output/profile/durations-text.h"

enum { DEFAULT_WORST_CALLS = 10, CALLS_BETWEEN_LOOKS = 64 };

DEFINE_CLEANUP(struct cst_call_reader *, cst_call_reader_free)

static int read_calls(struct reading *reading, struct cst_call_reader *reader,
		      struct durations *durations, struct cst_error **error)
{
	const struct cst_call *call;
	int result;

	reading->has_been_read = true;
	while ((result = cst_call_reader_next(reader, &call, error)) > 0) {
		if (!durations_add(durations, call))
			return error_no_memory(error);
		if (durations->calls % CALLS_BETWEEN_LOOKS == 0 &&
		    terminal_is_due(reading->terminal))
			terminal_update(reading->terminal, cst_decoder_progress(reading->decoder));
	}
	terminal_clear_progress(reading->terminal);
	return result < 0 || durations_finish(durations) ? result : error_no_memory(error);
}

int report_durations(struct reading *reading, void *context, struct cst_error **error)
{
	const struct report_arguments *arguments = context;
	__attribute__((cleanup(durations_release))) struct durations durations = {
		.top = arguments->has_top ? arguments->report.top : DEFAULT_WORST_CALLS
	};
	CLEANUP(cst_call_reader_free)
	struct cst_call_reader *reader = NULL;
	struct caveats caveats = { 0 };
	struct durations_page page = {
		&durations, { NULL, &caveats }, arguments->reading.function, false
	};

	cst_decoder_allow_paths(reading->decoder, true);
	reader = cst_call_reader_new(reading->decoder, reading->functions, error);
	if (!reader || read_calls(reading, reader, &durations, error) < 0)
		return -1;
	caveats_add(&caveats, reading->capture, reading->decoder);
	if (!caveats.instructions)
		return check_instructions(reading, &caveats, error);
	if (!durations.calls)
		return function_never_called(page.pattern, error);
	page.source.stacks = cst_call_reader_stacks(reader);
	if (arguments->report.sort == SORT_TIME &&
	    stacks_check_cost(page.source.stacks, COST_TIME, error) < 0)
		return -1;
	page.is_by_time =
		arguments->report.sort != SORT_TOTAL && cst_stacks_have_time(page.source.stacks);
	(arguments->report.is_json ? durations_write_json
				   : durations_write_text)(&page, &reading->terminal->out);
	return 0;
}
