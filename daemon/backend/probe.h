/* SPDX-License-Identifier: Apache-2.0 */
/* A test trace of one of the recorder's own threads, to see what the hardware really gives. */
#pragma once

#include "daemon/backend/trace-path.h"
#include "daemon/hw/hardware-state.h"

/*
 * Traces for a tenth of a millisecond on the one CPU of @trace_path, and adds what that shows to
 * @findings. A probe that traces nothing shows nothing: the recording itself then finds out why.
 */
void probe_run(struct trace_path *trace_path, struct probe_findings *findings);
