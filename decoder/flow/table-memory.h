/* SPDX-License-Identifier: Apache-2.0 */
/* Memory for tables that are read at random, where large pages save faults and TLB misses. */
#pragma once

#include <stddef.h>

/* Zeroed. @size is a multiple of 64, as its address will be. NULL when memory runs out. */
void *table_memory_new(size_t size);
/* Accepts NULL. */
void table_memory_free(void *memory, size_t size);
