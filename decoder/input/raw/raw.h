/* SPDX-License-Identifier: Apache-2.0 */
/* A bare trace buffer, as `dd if=/dev/tmc_etr0` or a probe gives. */
#pragma once

#include "decoder/input/capture.h"

/* @options must have a unit. @name is for messages. */
int raw_read(struct cst_capture *capture, struct extent bytes, const char *name,
	     const struct cst_capture_options *options, struct cst_error **error);
