/* SPDX-License-Identifier: Apache-2.0 */
/* What the mapped code says about a raw buffer's unit. */
#pragma once

#include "common/util/span.h"
#include "decoder/input/capture.h"

enum code_fit { FIT_UNKNOWN, FIT_GOOD, FIT_BAD };

/* Follows the start of one source's bytes through the code, as @unit would have written them. */
enum code_fit code_fit(const struct cst_capture *capture, const struct cst_unit *unit,
		       struct span own);
/* The profile that the first mapped image was built for, or CST_PROFILE_AUTO. */
enum cst_profile code_profile(const struct cst_capture *capture);
