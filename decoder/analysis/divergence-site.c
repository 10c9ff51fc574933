/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/divergence-site.h"

#include <cstrace/instruction.h>

static struct divergence_frame frame_in(uint32_t function, const struct cst_block *block,
					uint64_t instruction)
{
	size_t at = 0;

	while (instruction--)
		at += cst_block_instruction_size(block, at);
	return (struct divergence_frame){ function, block->image, block->offset + at };
}

static bool enter(struct divergence_site *site, const struct cst_stacks *stacks,
		  const struct cst_call_event *event)
{
	if (!array_extend_to(&site->stack, event->depth + 1))
		return false;
	site->stack.items[event->depth] = (struct divergence_frame){ .function = event->function };
	if (event->depth && event->site != CST_NO_BLOCK) {
		const struct cst_block *call = cst_stacks_block(stacks, event->site);

		site->stack.items[event->depth - 1] =
			frame_in(event->running, call, call->instruction_count - 1);
	}
	return true;
}

static bool run_block(struct divergence_site *site, const struct cst_block *block,
		      const struct cst_call_event *event, uint64_t position)
{
	uint64_t ahead = site->position - position;

	if (ahead && ahead <= block->instruction_count && event->depth) {
		if (!array_extend_to(&site->before, event->depth) ||
		    !array_extend_to(&site->stack, event->depth))
			return false;
		memcpy(site->before.items, site->stack.items,
		       event->depth * sizeof(*site->stack.items));
		site->before.items[event->depth - 1] = frame_in(event->running, block, ahead - 1);
	}
	site->has_next = ahead < block->instruction_count;
	if (site->has_next)
		site->next = frame_in(event->running, block, ahead);
	return true;
}

bool divergence_site_watch(struct divergence_site *site, const struct cst_stacks *stacks,
			   const struct cst_call_event *event, uint64_t position)
{
	if (site->has_next)
		return true;
	if (position == site->position) {
		if (event->kind == CST_CALL_GAP)
			*(event->function == CST_GAP_NO_IMAGE ? &site->has_no_image
							      : &site->has_loss) = true;
		site->has_new_stack |= cst_call_event_starts_stack(event);
	}
	if (event->kind == CST_CALL_BLOCK)
		return run_block(site, cst_stacks_block(stacks, event->function), event, position);
	return !cst_call_event_enters(event) || enter(site, stacks, event);
}

void divergence_site_release(struct divergence_site *site)
{
	array_free(&site->before);
	array_free(&site->stack);
}
