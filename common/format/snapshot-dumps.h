/* SPDX-License-Identifier: Apache-2.0 */
/* The one address space that a snapshot's ini files can hold. */
#pragma once

#include "common/format/manifest.h"

/*
 * Appends the mappings that @source saw last, with no overlap, cut to the image files that are in
 * @directory. False when memory runs out.
 */
bool snapshot_dumps_find(const struct manifest *manifest, size_t source, int directory,
			 history_log *dumps);
