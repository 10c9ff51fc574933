/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/scene.h"

#include "decoder/isa/isa.h"

static struct scene_frame frame_in(uint32_t function, const struct cst_block *block,
				   uint64_t instruction)
{
	size_t at = 0;

	while (instruction--)
		at += block_instruction_size(block, at);
	return (struct scene_frame){ function, block->image, block->offset + at };
}

static bool enter(struct scene *scene, const struct call_stacks *stacks,
		  const struct call_event *event)
{
	if (!array_extend_to(&scene->stack, event->depth + 1))
		return false;
	scene->stack.items[event->depth] = (struct scene_frame){ .function = event->function };
	if (event->depth && event->site != NO_BLOCK) {
		const struct cst_block *site = call_stacks_block(stacks, event->site);

		scene->stack.items[event->depth - 1] =
			frame_in(event->running, site, site->instruction_count - 1);
	}
	return true;
}

static bool run_block(struct scene *scene, const struct cst_block *block,
		      const struct call_event *event, uint64_t position)
{
	uint64_t ahead = scene->position - position;

	if (ahead && ahead <= block->instruction_count && event->depth) {
		if (!array_extend_to(&scene->before, event->depth) ||
		    !array_extend_to(&scene->stack, event->depth))
			return false;
		memcpy(scene->before.items, scene->stack.items,
		       event->depth * sizeof(*scene->stack.items));
		scene->before.items[event->depth - 1] = frame_in(event->running, block, ahead - 1);
	}
	scene->has_next = ahead < block->instruction_count;
	if (scene->has_next)
		scene->next = frame_in(event->running, block, ahead);
	return true;
}

bool scene_watch(struct scene *scene, const struct call_stacks *stacks,
		 const struct call_event *event, uint64_t position)
{
	if (scene->has_next)
		return true;
	if (position == scene->position) {
		if (event->kind == CALL_GAP)
			*(event->function == CST_GAP_NO_IMAGE ? &scene->has_no_image
							      : &scene->has_loss) = true;
		scene->has_new_stack |= call_event_starts_stack(event);
	}
	if (event->kind == CALL_BLOCK)
		return run_block(scene, call_stacks_block(stacks, event->function), event,
				 position);
	return !call_event_enters(event) || enter(scene, stacks, event);
}

void scene_release(struct scene *scene)
{
	array_free(&scene->before);
	array_free(&scene->stack);
}
