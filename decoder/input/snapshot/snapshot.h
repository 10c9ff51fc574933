/* SPDX-License-Identifier: Apache-2.0 */
/* Arm snapshot directories, with or without cstrace.yaml. */
#pragma once

#include "decoder/input/capture.h"

int snapshot_read(struct cst_capture *capture, const char *directory,
		  const struct cst_capture_options *options, struct cst_error **error);
