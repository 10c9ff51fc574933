/* SPDX-License-Identifier: Apache-2.0 */
/* array_for_each(), also for constant arrays. */
#pragma once

#include "common/array.h"

#undef array_for_each
#define array_for_each(item, array)                                                                \
	for (__typeof__((array)->items + 0) item = (array)->items;                                 \
	     item && item < (array)->items + (array)->count; item++)
