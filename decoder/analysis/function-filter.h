/* SPDX-License-Identifier: Apache-2.0 */
/* Tells which ranges lie in the functions that a user named. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/function.h>

#include "common/util/array.h"
#include "common/util/error.h"

enum block_membership { BLOCK_UNKNOWN, BLOCK_OUTSIDE, BLOCK_INSIDE };

/* Set @functions and zero the rest. */
struct function_filter {
	const struct cst_function_set *functions;
	const struct cst_decoder *decoder;
	ARRAY(uint8_t) blocks; /* enum block_membership */
	bool has_matched;
};

void function_filter_start(struct function_filter *filter, const struct cst_decoder *decoder);
void function_filter_release(struct function_filter *filter);

bool function_filter_look_up(struct function_filter *filter, uint32_t block);

static inline bool function_filter_holds(struct function_filter *filter, uint32_t block)
{
	if (LIKELY(block < filter->blocks.count && filter->blocks.items[block]))
		return filter->blocks.items[block] == BLOCK_INSIDE;
	return function_filter_look_up(filter, block);
}
