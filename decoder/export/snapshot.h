/* SPDX-License-Identifier: Apache-2.0 */
/* Turns any input into a self-contained capture. It decodes nothing. */
#pragma once

#include "decoder/input/capture.h"

/*
 * @options are those that @capture was opened with. Each image that is left out adds a warning to
 * @capture. Fails with CST_ERROR_EMPTY if there are no trace bytes.
 */
int snapshot_export(struct cst_capture *capture, const struct cst_capture_options *options,
		    const char *path, struct cst_error **error);
