/* SPDX-License-Identifier: Apache-2.0 */
/* The tracefile format of lcov and genhtml, as geninfo(1) describes it. */
#pragma once

#include "decoder/analysis/coverage.h"
#include "decoder/output/writer.h"

/* Sorts the points. @caveat, which may be NULL, becomes a comment. */
void lcov_write(struct coverage *coverage, const char *caveat, struct writer *out);
