/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/course.h"

enum { CHUNK_JUMPS = 4096 };
#define LEFT_OUT UINT64_MAX

/* The images of one build can have several names, and the catalog knows them by the first. */
static uint64_t target_of(struct course *course, const struct cst_block *block)
{
	int index = block->image ? catalog_add(course->catalog, block->image, NULL) : -1;
	const struct cst_image *image;
	struct cst_symbol symbol;

	if (course->scope->accepts && !course->scope->accepts(course->scope->context, block))
		return LEFT_OUT;
	if (index < 0)
		return block->offset + 1;
	image = course->catalog->images.items[index].image;
	if (!cst_image_symbol(image, block->offset, &symbol))
		symbol = (struct cst_symbol){ .name = cst_image_name(image) };
	return hash_bytes(symbol.name, strlen(symbol.name)) + (block->offset - symbol.offset);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 32;
}

static NOINLINE bool learn_block(struct course *course, uint32_t number)
{
	const struct cst_block *block = call_stacks_block(course->stacks, number);

	if (!array_extend_to(&course->blocks, number + 1))
		return false;
	course->blocks.items[number] =
		(struct course_block){ target_of(course, block),
				       mix(0, (uintptr_t)block->image) + block->offset, block->size,
				       block->instruction_count };
	return true;
}

static ALWAYS_INLINE const struct course_block *block_of(struct course *course, uint32_t number)
{
	bool is_known = number < course->blocks.count && course->blocks.items[number].target;

	return LIKELY(is_known) || learn_block(course, number) ? &course->blocks.items[number]
							       : NULL;
}

static ALWAYS_INLINE bool add_jump(struct course *course, struct course_thread *thread,
				   uint64_t target)
{
	struct course_jump jump = { thread->position, target, course->jump_count++ };
	uint64_t chunk = thread->jump_count++ / CHUNK_JUMPS;
	bool ends_chunk = thread->jump_count % CHUNK_JUMPS == 0 || !target;

	if (course->reading == COURSE_DIGEST) {
		thread->digest = mix(thread->digest, mix(0, jump.position) ^ target);
		return !ends_chunk || array_append(&thread->digests, thread->digest);
	}
	if (course->reading != COURSE_LIST || chunk + 1 != thread->wanted_chunk)
		return true;
	course->unfinished -= ends_chunk;
	return array_append(&thread->jumps, jump);
}

static ALWAYS_INLINE bool run_block(struct course *course, struct course_thread *thread,
				    const struct course_block *block)
{
	if ((block->start != thread->onward || !thread->position) &&
	    !add_jump(course, thread, block->target))
		return false;
	thread->onward = block->start + block->size;
	thread->position += block->instruction_count;
	course->instructions += block->instruction_count;
	return true;
}

static const struct function *function_of(const struct course *course,
					  const struct call_event *event)
{
	return &call_stacks_functions(course->stacks)->all.items[event->function];
}

/* Interrupts and faults come when they will, so two runs never have the same ones. */
static bool is_outside_interrupts(struct course *course, struct course_thread *thread,
				  const struct call_event *event)
{
	if (thread->interrupt) {
		if (call_event_leaves(event) && event->depth < thread->interrupt)
			thread->interrupt = 0;
		if (event->kind == CALL_BLOCK)
			course->interrupted_instructions +=
				call_stacks_block(course->stacks, event->function)
					->instruction_count;
		return event->kind == CALL_GAP && event->function != CST_GAP_NO_IMAGE;
	}
	if (call_event_enters(event) && !course->scope->has_interrupts &&
	    function_of(course, event)->is_interrupt)
		thread->interrupt = event->depth + 1;
	return !thread->interrupt;
}

/* A routine that has no symbol is known by the stub that led to it, at the same depth. */
static void follow_routines(const struct course *course, struct course_thread *thread,
			    const struct call_event *event)
{
	if (call_event_starts_stack(event) ||
	    (event->kind == CALL_BLOCK && event->depth < thread->routine))
		thread->routine = 0;
	if (!thread->routine && call_event_enters(event) && function_of(course, event)->is_fickle)
		thread->routine = event->depth + 1;
}

static bool take_event(struct course *course, struct course_thread *thread,
		       const struct call_event *event, bool is_watched)
{
	const struct course_block *block = NULL;

	if (!is_outside_interrupts(course, thread, event))
		return true;
	follow_routines(course, thread, event);
	if (event->kind == CALL_BLOCK) {
		block = block_of(course, event->function);
		if (!block)
			return false;
		if (block->target == LEFT_OUT ||
		    (thread->routine && !course->scope->has_fickle_routines))
			return true;
		if (is_watched && thread->position < course->scene.position)
			course->is_scene_in_routine = thread->routine;
	}
	if (is_watched && !scene_watch(&course->scene, course->stacks, event, thread->position))
		return false;
	return !block || run_block(course, thread, block);
}

static int listen_to_calls(void *listener, const struct call_batch *batch, struct cst_error **error)
{
	struct course *course = listener;
	uint32_t index = batch->thread->index;
	bool is_watched = course->reading == COURSE_SCENE && index == course->scene.thread;
	struct course_thread *thread;

	if (!array_extend_to(&course->threads, index + 1))
		return error_no_memory(error);
	thread = &course->threads.items[index];
	thread->index = index;
	thread->tid = batch->thread->tid;
	for (size_t i = 0; i < batch->count; i++)
		if (!take_event(course, thread, &batch->events[i], is_watched))
			return error_no_memory(error);
	if (is_watched && course->scene.has_next)
		course->unfinished = 0;
	return 0;
}

int course_start(struct course *course, enum course_reading reading,
		 const struct cst_capture *capture, const struct cst_decoder *decoder,
		 struct cst_error **error)
{
	struct call_stacks_options options = { course->catalog, listen_to_calls, course,
					       BLOCKS_ALL };

	course->reading = reading;
	course->unfinished = reading != COURSE_LIST;
	course->jump_count = course->instructions = course->interrupted_instructions = 0;
	array_free(&course->blocks);
	array_for_each(thread, &course->threads) {
		thread->position = thread->jump_count = thread->interrupt = thread->routine = 0;
		course->unfinished += reading == COURSE_LIST && thread->wanted_chunk;
	}
	call_stacks_free(course->stacks);
	course->stacks = call_stacks_new(&options, error);
	if (!course->stacks)
		return -1;
	call_stacks_start_capture(course->stacks, capture, decoder);
	return 0;
}

int course_feed(void *consumer, const struct cst_record *records, size_t count,
		struct cst_error **error)
{
	struct course *course = consumer;

	return call_stacks_feed(course->stacks, records, count, error) ?: !course->unfinished;
}

int course_end(struct course *course, struct cst_error **error)
{
	if (call_stacks_end_capture(course->stacks, error) < 0)
		return -1;
	array_for_each(thread, &course->threads)
		if (thread->position && !add_jump(course, thread, 0))
			return error_no_memory(error);
	return 0;
}

void course_release(struct course *course)
{
	array_for_each(thread, &course->threads) {
		array_free(&thread->digests);
		array_free(&thread->jumps);
	}
	array_free(&course->threads);
	array_free(&course->blocks);
	scene_release(&course->scene);
	call_stacks_free(course->stacks);
}
