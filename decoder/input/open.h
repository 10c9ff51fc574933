/* SPDX-License-Identifier: Apache-2.0 */
/* Hands a path to the reader that its content calls for. */
#pragma once

#include "decoder/input/capture.h"

int input_read(struct cst_capture *capture, const char *path,
	       const struct cst_capture_options *options, struct cst_error **error);
