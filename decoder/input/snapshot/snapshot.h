/* SPDX-License-Identifier: Apache-2.0 */
/* Arm snapshot directories, with or without cstrace.yaml, and Arm's trace dumps. */
#pragma once

#include "decoder/input/capture.h"

#define TRACE_DUMP_FILE "contents.ini"

int snapshot_read(struct cst_capture *capture, const char *directory,
		  const struct cst_capture_options *options, struct cst_error **error);
