/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/decode.h"
#include "cli/functions.h"
#include "decoder/output/listing/crash-view.h"

DEFINE_CLEANUP(struct cst_lines *, cst_lines_free)

static void say_doubts(const struct crash_view *view)
{
	if (!view->is_recorded && !view->site->is_oops && !view->site->trigger)
		say("the capture records no fatal signal; this is the last fault from which the "
		    "trace shows no return");
	if (!cst_stacks_have_time(view->stacks) && cst_capture_source_count(view->capture) > 1 &&
	    cst_stacks_thread(view->stacks, 1))
		say("the trace has no timestamps, so other CPUs are shown as they were near the "
		    "crash, not at it");
}

int decode_crash(struct reading *reading, void *context, struct cst_error **error)
{
	const struct decode_options *options = context;
	CLEANUP(cst_lines_free) struct cst_lines *lines = cst_lines_new(NULL);
	__attribute__((cleanup(crash_view_release))) struct crash_view view = {
		reading->capture, .last = options->last
	};
	CLEANUP(printer_free) struct printer *printer = NULL;

	if (open_index(reading, error) < 0 ||
	    !(view.site = cst_index_find_crash(reading->index, error)) ||
	    crash_view_prepare(&view, &reading->passes, reading_new_decoder(reading, error),
			       error) < 0 ||
	    !(printer = decode_new_printer(reading, options, lines, error)) ||
	    crash_view_print(&view, &reading->passes, printer, error) < 0 ||
	    terminal_close(reading->terminal, error) < 0)
		return -1;
	say_doubts(&view);
	return 0;
}
