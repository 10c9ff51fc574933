/* SPDX-License-Identifier: Apache-2.0 */
/* Which callees make up the difference between two calls. */
#pragma once

#include "decoder/analysis/call-comparison.h"
#include "decoder/output/writer.h"

void call_comparison_write(const struct call_comparison *comparison, const char *const names[2],
			   bool has_nanoseconds, struct writer *out);
