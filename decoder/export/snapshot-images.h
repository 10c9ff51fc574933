/* SPDX-License-Identifier: Apache-2.0 */
/* The images of an exported capture. */
#pragma once

#include "common/format/capture-dir.h"
#include "decoder/input/capture.h"

/* Lists every image in @manifest under its own index, and copies the files that may be copied. */
int snapshot_add_images(struct cst_capture *capture, const struct cst_capture_options *options,
			struct capture_dir *dir, struct manifest *manifest,
			struct cst_error **error);
