/* SPDX-License-Identifier: Apache-2.0 */
/* Copies a capture's trace into the files of a new one. */
#pragma once

#include "common/format/capture-dir.h"
#include "decoder/input/capture.h"

/*
 * Writes each buffer's file, and fills in the fragments that @manifest has room for. The trace of
 * threads that the capture hides is left out.
 */
int trace_copy_buffers(const struct cst_capture *capture, struct capture_dir *dir,
		       struct manifest *manifest, struct cst_error **error);
