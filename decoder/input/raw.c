/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/raw.h"

int raw_read(struct cst_capture *capture, struct extent bytes, const char *name,
	     const struct cst_capture_options *options, struct cst_error **error)
{
	struct fragment fragment = { .window = WINDOW_ALWAYS, .tid = TID_UNKNOWN };

	if (options->framing == CST_FRAMING_AUTO)
		return error_set(error, CST_ERROR_BAD_ARGUMENT, "state the framing of %s", name);
	if (capture_add_buffer(capture, name, options->framing, error) < 0 ||
	    capture_add_source(capture, name, options->unit, -1, error) < 0 ||
	    capture_route(capture, 0, 0, error) < 0 ||
	    capture_add_fragment(capture, &fragment, error) < 0)
		return -1;
	return capture_add_extent(capture, bytes, error) < 0 ? -1 : 0;
}
