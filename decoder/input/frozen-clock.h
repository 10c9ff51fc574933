/* SPDX-License-Identifier: Apache-2.0 */
/* Finds out whether a capture's timestamps stand still, as when a board's generator is off. */
#pragma once

#include "decoder/input/capture.h"

/* True if the start and the end of the trace hold several timestamps, and all are the same. */
bool capture_has_frozen_clock(const struct cst_capture *capture);
