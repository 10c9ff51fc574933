/* SPDX-License-Identifier: Apache-2.0 */
/* perf.data, from Linux perf or Android's simpleperf. */
#pragma once

#include "decoder/input/capture.h"

/* Whether a file that starts with these bytes is perf's. */
bool perf_has_magic(const uint8_t *bytes, size_t size);

/*
 * Fills @capture from @fd, a regular file that the capture already keeps open. @name is for
 * messages. @directory is the folder of a `perf record --kcore` output, or else NULL.
 */
int perf_read(struct cst_capture *capture, int fd, const char *name, const char *directory,
	      struct cst_error **error);
