/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/sites.h"

bool sites_learn(struct sites *sites, struct functions *functions, uint32_t number)
{
	const struct cst_block *block = cst_decoder_block(sites->decoder, number);
	uint32_t region = functions_region(functions, block->image, block->offset);
	const struct function *function;

	if (!region || !array_extend_to(&sites->all, number + 1))
		return false;
	if (sites->blocks == CST_BLOCKS_FOR_LINE_TIMES && !sites->has_lines && block->image)
		sites->has_lines = cst_image_debug_file(block->image);
	function = functions->all.items[region];
	sites->all.items[number] = (struct site){
		.region = region,
		.size = block->size,
		.is_plain_entry = function->public.kind == CST_FUNCTION_BOUNDED &&
				  function->public.offset == block->offset &&
				  !function->is_setjmp && !function->is_watched,
		.is_stub = function->public.is_stub,
	};
	return true;
}

/* Functions are numbered as flow reaches them, so a path with a new block is learnt again later. */
uint32_t sites_learn_path(struct sites *sites, uint32_t number)
{
	const struct cst_path path = cst_decoder_path(sites->decoder, number);
	struct leg *leg = NULL;
	bool is_known = true;
	uint32_t first;

	if (!array_extend_to(&sites->legs, 1) || !array_reserve(&sites->legs, path.count) ||
	    !array_extend_to(&sites->first_legs, number + 1))
		return 0;
	first = sites->legs.count;
	for (const struct cst_record *range = path.ranges; range < path.ranges + path.count;
	     range++) {
		const struct site *site = site_of(sites, range->block);

		is_known &= site->region != CST_NO_FUNCTION;
		if (!leg || !is_known || sites->blocks != CST_BLOCKS_NONE ||
		    leg->flags & TRANSFERS || site->region != leg->to.region) {
			leg = leg ? leg + 1 : &sites->legs.items[first];
			*leg = (struct leg){ *site, range->block,
					     .start = (int32_t)range->address };
		}
		leg->last_block = range->block;
		leg->next = (int32_t)range->address +
			    cst_decoder_block(sites->decoder, range->block)->size;
		leg->instructions += range->instruction_count;
		leg->flags = range->flags;
		leg->ends_path = range + 1 == path.ranges + path.count;
	}
	if (leg && is_known) {
		sites->legs.count = leg + 1 - sites->legs.items;
		sites->first_legs.items[number] = first;
	}
	return first;
}

void sites_release(struct sites *sites)
{
	array_free(&sites->all);
	array_free(&sites->legs);
	array_free(&sites->first_legs);
}
