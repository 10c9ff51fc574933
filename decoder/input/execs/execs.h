/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A process that calls exec within a fragment can run two programs at one address there, as when a
 * static shell starts a static command. Where no clock tells the two apart the trace still does:
 * the thread leaves in a system call and comes back at the new program's entry point.
 */
#pragma once

#include "decoder/input/capture.h"

/* Fills the capture's exec marks. It reads only the fragments in which programs clash. */
int capture_mark_execs(struct cst_capture *capture, struct cst_error **error);
