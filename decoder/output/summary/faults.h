/* SPDX-License-Identifier: Apache-2.0 */
/* What a decode lost, in words. Each text is a new string, or NULL when memory runs out. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/hash-map.h"

uint64_t gaps_total(const struct cst_totals *totals);
/* Such as "3 gaps in the trace (2 no-image, 1 overflow)". */
char *gaps_describe(const struct cst_totals *totals);
/* Names the image, its build ID and the option that supplies it. Untrusted text. */
char *fault_describe(const struct cst_image_fault *fault);

enum image_status {
	IMAGE_STATUS_FOUND,
	IMAGE_STATUS_MISSING,
	IMAGE_STATUS_MISMATCH,
	IMAGE_STATUS_UNUSED, /* there is no file for it, and none of it ran */
};

/* After the last read: fills the empty @gaps, by image. False when memory runs out. */
bool image_gaps_count(struct hash_map *gaps, const struct cst_decoder *decoder);
/* Also gives the count of gaps that @image caused. */
enum image_status image_status(const struct hash_map *gaps, const struct cst_image *image,
			       uint64_t *count);
const char *image_status_name(enum image_status status);
