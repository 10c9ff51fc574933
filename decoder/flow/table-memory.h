/* SPDX-License-Identifier: Apache-2.0 */
/* Memory for tables that are read at random, where large pages save faults and TLB misses. */
#pragma once

#include <stddef.h>

/* Zeroed, and aligned to a page. NULL when memory runs out. */
void *table_memory_new(size_t size);
/* Accepts NULL. */
void table_memory_free(void *memory, size_t size);
