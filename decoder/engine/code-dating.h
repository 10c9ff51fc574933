/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Dates code that the recorder found between two looks at writable memory. An Arm program must
 * synchronise the caches before it runs code that it has written, and the trace shows that. So what
 * the second look found is what ran after the last synchronisation before it.
 */
#pragma once

#include "decoder/input/capture.h"

/* Decodes the whole capture once if it has such code, and otherwise does nothing. */
int capture_date_code(struct cst_capture *capture, struct cst_error **error);
