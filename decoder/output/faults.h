/* SPDX-License-Identifier: Apache-2.0 */
/* What a decode lost, in words. Each text is a new string, or NULL when memory runs out. */
#pragma once

#include <cstrace/decoder.h>

uint64_t gaps_total(const struct cst_totals *totals);
/* Such as "3 gaps in the trace (2 no-image, 1 overflow)". */
char *gaps_describe(const struct cst_totals *totals);
/* Names the image, its build ID and the option that supplies it. Untrusted text. */
char *fault_describe(const struct cst_image_fault *fault);
