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

static bool add_jump(struct course *course, struct course_thread *thread, uint64_t target)
{
	struct course_jump jump = { thread->position, target, course->jump_count++ };
	uint64_t chunk = thread->jump_count++ / CHUNK_JUMPS;
	bool ends_chunk = thread->jump_count % CHUNK_JUMPS == 0 || !target;

	if (course->reading == COURSE_DIGEST) {
		thread->digest = mix(mix(thread->digest, jump.position), target);
		return !ends_chunk || array_append(&thread->digests, thread->digest);
	}
	if (course->reading != COURSE_LIST || chunk + 1 != thread->wanted_chunk)
		return true;
	course->unfinished -= ends_chunk;
	return array_append(&thread->jumps, jump);
}

static bool run_block(struct course *course, struct course_thread *thread, uint32_t number)
{
	const struct cst_block *block = call_stacks_block(course->stacks, number);

	if ((block->image != thread->image || block->offset != thread->offset ||
	     !thread->position) &&
	    !add_jump(course, thread, course->targets.items[number]))
		return false;
	thread->image = block->image;
	thread->offset = block->offset + block->size;
	thread->position += block->instruction_count;
	course->instructions += block->instruction_count;
	return true;
}

/* Interrupts and faults come when they will, so two runs never have the same ones. */
static bool is_outside_interrupts(struct course *course, struct course_thread *thread,
				  const struct call_event *event)
{
	const struct function *functions = call_stacks_functions(course->stacks)->all.items;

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
	    functions[event->function].is_interrupt)
		thread->interrupt = event->depth + 1;
	return !thread->interrupt;
}

/* A routine that has no symbol is known by the stub that led to it, at the same depth. */
static void follow_routines(const struct course *course, struct course_thread *thread,
			    const struct call_event *event)
{
	const struct function *functions = call_stacks_functions(course->stacks)->all.items;

	if (call_event_starts_stack(event) ||
	    (event->kind == CALL_BLOCK && event->depth < thread->routine))
		thread->routine = 0;
	if (!thread->routine && call_event_enters(event) && functions[event->function].is_fickle)
		thread->routine = event->depth + 1;
}

static bool take_event(struct course *course, struct course_thread *thread,
		       const struct call_event *event, bool is_watched)
{
	if (!is_outside_interrupts(course, thread, event))
		return true;
	follow_routines(course, thread, event);
	if (event->kind == CALL_BLOCK) {
		uint64_t *target;

		if (!array_extend_to(&course->targets, event->function + 1))
			return false;
		target = &course->targets.items[event->function];
		*target = *target
				  ?: target_of(course,
					       call_stacks_block(course->stacks, event->function));
		if (*target == LEFT_OUT || (thread->routine && !course->scope->has_fickle_routines))
			return true;
		if (is_watched && thread->position < course->scene.position)
			course->is_scene_in_routine = thread->routine;
	}
	if (is_watched && !scene_watch(&course->scene, course->stacks, event, thread->position))
		return false;
	return event->kind != CALL_BLOCK || run_block(course, thread, event->function);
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
	array_free(&course->targets);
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
	array_free(&course->targets);
	scene_release(&course->scene);
	call_stacks_free(course->stacks);
}
