/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/function-filter.h"

void function_filter_start(struct function_filter *filter, const struct cst_decoder *decoder)
{
	filter->decoder = decoder;
	array_free(&filter->blocks);
}

void function_filter_release(struct function_filter *filter)
{
	array_free(&filter->blocks);
}

bool function_filter_look_up(struct function_filter *filter, uint32_t block)
{
	const struct cst_block *code = cst_decoder_block(filter->decoder, block);
	/* Hand-written code can run on from one function into the next. */
	bool holds = cst_function_set_holds(filter->functions, code->image, code->offset) ||
		     cst_function_set_holds(filter->functions, code->image,
					    code->offset + code->size - 1);

	if (array_extend_to(&filter->blocks, block + 1))
		filter->blocks.items[block] = holds ? BLOCK_INSIDE : BLOCK_OUTSIDE;
	filter->has_matched |= holds;
	return holds;
}
