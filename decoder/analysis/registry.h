/* SPDX-License-Identifier: Apache-2.0 */
/* The library's registry of images, with a way to loop over it. */
#pragma once

#include <cstrace/registry.h>

/* Declares @entry and its @index. */
#define registry_for_each(entry, index, registry)                                                  \
	for (size_t index = 0, more_ = 1; more_; more_ = 0)                                        \
		for (const struct cst_registry_entry *entry;                                       \
		     (entry = cst_registry_get(registry, index)); index++)
