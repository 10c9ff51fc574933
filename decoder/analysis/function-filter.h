/* SPDX-License-Identifier: Apache-2.0 */
/* Tells which ranges lie in the function that a user named. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/array.h"
#include "common/util/error.h"
#include "common/util/hash-map.h"

enum verdict { VERDICT_UNKNOWN, VERDICT_OUTSIDE, VERDICT_INSIDE };

/* Set @name and zero the rest. */
struct function_filter {
	const char *name;
	const struct cst_decoder *decoder;
	ARRAY(uint8_t) blocks; /* enum verdict */
	struct hash_map functions; /* those that ran, by image and offset, to an enum verdict */
	bool has_matched;
};

void function_filter_start(struct function_filter *filter, const struct cst_decoder *decoder);
void function_filter_release(struct function_filter *filter);

bool function_filter_judge(struct function_filter *filter, uint32_t block);

static inline bool function_filter_holds(struct function_filter *filter, uint32_t block)
{
	if (LIKELY(block < filter->blocks.count && filter->blocks.items[block]))
		return filter->blocks.items[block] == VERDICT_INSIDE;
	return function_filter_judge(filter, block);
}

/* After the last record: fails with CST_ERROR_EMPTY if the function never ran. */
int function_filter_check(const struct function_filter *filter, struct cst_error **error);
