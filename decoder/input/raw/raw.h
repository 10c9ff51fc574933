/* SPDX-License-Identifier: Apache-2.0 */
/* A bare trace buffer, as `dd if=/dev/tmc_etr0` or a probe gives. */
#pragma once

#include "decoder/input/stream.h"

/* @options must have a unit or a core type. */
int raw_read(struct cst_capture *capture, struct stream *stream,
	     const struct cst_capture_options *options, struct cst_error **error);
