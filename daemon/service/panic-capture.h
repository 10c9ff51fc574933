/* SPDX-License-Identifier: Apache-2.0 */
/* Makes an ordinary capture out of the baseline and the trace that outlived a panic. */
#pragma once

#include "daemon/service/archive.h"

/* In a baseline: the time before which its ring held nothing. */
#define RING_START_PROPERTY "ring-start"

struct kept_trace {
	char *bytes; /* NULL if the sink kept nothing */
	size_t size;
};

/* By the manifest's buffers. */
typedef ARRAY(struct kept_trace) kept_traces;

/* @manifest is the baseline's, and becomes the capture's. */
int panic_capture_save(const struct archive *archive, struct manifest *manifest,
		       const kept_traces *kept, struct cst_error **error);
