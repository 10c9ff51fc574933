/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/macros.h"

static inline int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* How many of @count items come before the first for which @condition, of @index, is false. */
#define PARTITION_POINT(index, count, condition)                                                   \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (count); low_ < high_;) {                                      \
			size_t index = low_ + (high_ - low_) / 2;                                  \
			if (condition)                                                             \
				low_ = (index) + 1;                                                \
			else                                                                       \
				high_ = (index);                                                   \
		}                                                                                  \
		low_;                                                                              \
	})
