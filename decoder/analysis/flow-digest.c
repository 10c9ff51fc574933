/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/flow-digest.h"

enum { CHUNK_JUMPS = 4096 };
#define LEFT_OUT UINT64_MAX

/* The images of one build can have several names, and the registry knows them by the first. */
static uint64_t target_of(struct flow_digest *flow, const struct cst_block *block)
{
	int index = block->image ? cst_registry_add(flow->registry, block->image, NULL) : -1;
	const struct cst_image *image;
	struct cst_symbol symbol;

	if (flow->scope->accepts && !flow->scope->accepts(flow->scope->context, block))
		return LEFT_OUT;
	if (index < 0)
		return block->offset + 1;
	image = cst_registry_get(flow->registry, index)->image;
	if (!cst_image_symbol(image, block->offset, &symbol))
		symbol = (struct cst_symbol){ .name = cst_image_name(image) };
	return hash_bytes(symbol.name, strlen(symbol.name)) + (block->offset - symbol.offset);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 32;
}

static uint64_t mix_jump(uint64_t digest, uint64_t position, uint64_t target)
{
	return mix(digest, mix(0, position) ^ target);
}

static NOINLINE bool learn_block(struct flow_digest *flow, uint32_t number)
{
	const struct cst_block *block = cst_stacks_block(flow->stacks, number);

	if (!array_extend_to(&flow->blocks, number + 1))
		return false;
	flow->blocks.items[number] =
		(struct digest_block){ target_of(flow, block),
				       mix(0, (uintptr_t)block->image) + block->offset, block->size,
				       block->instruction_count };
	return true;
}

static ALWAYS_INLINE const struct digest_block *block_of(struct flow_digest *flow, uint32_t number)
{
	bool is_known = number < flow->blocks.count && flow->blocks.items[number].target;

	return LIKELY(is_known) || learn_block(flow, number) ? &flow->blocks.items[number] : NULL;
}

static ALWAYS_INLINE bool add_jump(struct flow_digest *flow, struct digest_thread *thread,
				   uint64_t target)
{
	struct digest_jump jump = { thread->position, target, flow->jump_count++ };
	uint64_t chunk = thread->jump_count++ / CHUNK_JUMPS;
	bool ends_chunk = thread->jump_count % CHUNK_JUMPS == 0 || !target;

	if (flow->reading == PASS_DIGEST) {
		thread->digest = mix_jump(thread->digest, jump.position, target);
		return !ends_chunk || array_append(&thread->digests, thread->digest);
	}
	if (flow->reading != PASS_LIST || chunk + 1 != thread->wanted_chunk)
		return true;
	flow->unfinished -= ends_chunk;
	return array_append(&thread->jumps, jump);
}

static ALWAYS_INLINE bool run_block(struct flow_digest *flow, struct digest_thread *thread,
				    const struct digest_block *block)
{
	if ((block->start != thread->onward || !thread->position) &&
	    !add_jump(flow, thread, block->target))
		return false;
	thread->onward = block->start + block->size;
	thread->position += block->instruction_count;
	flow->instructions += block->instruction_count;
	return true;
}

static const struct cst_function *function_of(const struct flow_digest *flow,
					      const struct cst_call_event *event)
{
	return cst_stacks_function(flow->stacks, event->function);
}

static bool learn_function(struct flow_digest *flow, const struct cst_call_event *event)
{
	const struct cst_function *function = function_of(flow, event);

	if (!array_extend_to(&flow->is_plain, event->function + 1))
		return false;
	flow->is_plain.items[event->function] =
		!function->is_interrupt && !function->is_nondeterministic;
	return true;
}

/* Interrupts and faults come when they will, so two runs never have the same ones. */
static bool is_outside_interrupts(struct flow_digest *flow, struct digest_thread *thread,
				  const struct cst_call_event *event)
{
	if (thread->interrupt) {
		if (cst_call_event_leaves(event) && event->depth < thread->interrupt)
			thread->interrupt = 0;
		if (event->kind == CST_CALL_BLOCK)
			flow->interrupted_instructions +=
				cst_stacks_block(flow->stacks, event->function)->instruction_count;
		return event->kind == CST_CALL_GAP && event->function != CST_GAP_NO_IMAGE;
	}
	if (cst_call_event_enters(event) && !flow->scope->has_interrupts &&
	    function_of(flow, event)->is_interrupt)
		thread->interrupt = event->depth + 1;
	return !thread->interrupt;
}

/* A routine that has no symbol is known by the stub that led to it, at the same depth. */
static void follow_routines(const struct flow_digest *flow, struct digest_thread *thread,
			    const struct cst_call_event *event)
{
	if (cst_call_event_starts_stack(event) ||
	    (event->kind == CST_CALL_BLOCK && event->depth < thread->routine))
		thread->routine = 0;
	if (!thread->routine && cst_call_event_enters(event) &&
	    function_of(flow, event)->is_nondeterministic)
		thread->routine = event->depth + 1;
}

static bool take_event(struct flow_digest *flow, struct digest_thread *thread,
		       const struct cst_call_event *event, bool is_watched)
{
	const struct digest_block *block = NULL;

	if (event->kind == CST_CALL_ENTER && !learn_function(flow, event))
		return false;
	if (!is_outside_interrupts(flow, thread, event))
		return true;
	follow_routines(flow, thread, event);
	if (event->kind == CST_CALL_BLOCK) {
		block = block_of(flow, event->function);
		if (!block)
			return false;
		if (block->target == LEFT_OUT ||
		    (thread->routine && !flow->scope->has_nondeterministic_routines))
			return true;
		if (is_watched && thread->position < flow->site.position)
			flow->is_site_in_routine = thread->routine;
	}
	if (is_watched &&
	    !divergence_site_watch(&flow->site, flow->stacks, event, thread->position))
		return false;
	return !block || run_block(flow, thread, block);
}

/*
 * Most events of the first reading are blocks that only add to the digest. Whether one is a jump's
 * target is more than a branch predictor knows. Gives the first event from @i on that needs more.
 */
static size_t digest_plain_blocks(struct flow_digest *flow, struct digest_thread *thread,
				  const struct cst_call_batch *batch, size_t i)
{
	const struct digest_block *blocks = flow->blocks.items;
	uint64_t position = thread->position, onward = thread->onward, digest = thread->digest;
	const uint64_t room = CHUNK_JUMPS - 1 - thread->jump_count % CHUNK_JUMPS;
	const size_t end = MIN(batch->count, i + room), known = flow->blocks.count;
	uint64_t jumps = 0;

	if (thread->interrupt || thread->routine || !position)
		return i;
	for (; i < end; i++) {
		const struct cst_call_event *event = &batch->events[i];
		const struct digest_block *block;
		uint64_t is_jump;

		if (event->kind != CST_CALL_BLOCK) {
			if (event->kind == CST_CALL_LEAVE ||
			    (event->kind == CST_CALL_ENTER &&
			     event->function < flow->is_plain.count &&
			     flow->is_plain.items[event->function]))
				continue;
			break;
		}
		if (UNLIKELY(event->function >= known))
			break;
		block = &blocks[event->function];
		if (UNLIKELY(!block->target || block->target == LEFT_OUT))
			break;
		is_jump = block->start != onward;
		digest ^= (digest ^ mix_jump(digest, position, block->target)) & -is_jump;
		jumps += is_jump;
		onward = block->start + block->size;
		position += block->instruction_count;
	}
	flow->instructions += position - thread->position;
	flow->jump_count += jumps;
	thread->jump_count += jumps;
	thread->position = position;
	thread->onward = onward;
	thread->digest = digest;
	return i;
}

static int listen_to_calls(void *listener, const struct cst_call_batch *batch,
			   struct cst_error **error)
{
	struct flow_digest *flow = listener;
	uint32_t index = batch->thread->index;
	bool is_watched = flow->reading == PASS_SITE && index == flow->site.thread;
	struct digest_thread *thread;

	if (!array_extend_to(&flow->threads, index + 1))
		return error_no_memory(error);
	thread = &flow->threads.items[index];
	thread->index = index;
	thread->tid = batch->thread->tid;
	for (size_t i = 0; i < batch->count; i++) {
		if (flow->reading == PASS_DIGEST)
			i = digest_plain_blocks(flow, thread, batch, i);
		if (i < batch->count && !take_event(flow, thread, &batch->events[i], is_watched))
			return error_no_memory(error);
	}
	if (is_watched && flow->site.has_next)
		flow->unfinished = 0;
	return 0;
}

int flow_digest_start(struct flow_digest *flow, enum digest_pass reading,
		      const struct cst_decoder *decoder, struct cst_error **error)
{

	flow->reading = reading;
	flow->unfinished = reading != PASS_LIST;
	flow->jump_count = flow->instructions = flow->interrupted_instructions = 0;
	array_free(&flow->blocks);
	array_free(&flow->is_plain);
	array_for_each(thread, &flow->threads) {
		thread->position = thread->jump_count = thread->interrupt = thread->routine = 0;
		flow->unfinished += reading == PASS_LIST && thread->wanted_chunk;
	}
	cst_stacks_free(flow->stacks);
	flow->stacks = stacks_new(flow->registry, listen_to_calls, flow, CST_BLOCKS_ALL, error);
	return flow->stacks ? cst_stacks_start(flow->stacks, decoder, error) : -1;
}

int flow_digest_feed(void *consumer, const struct cst_record *records, size_t count,
		     struct cst_error **error)
{
	struct flow_digest *flow = consumer;

	return cst_stacks_feed(flow->stacks, records, count, error) ?: !flow->unfinished;
}

int flow_digest_end(struct flow_digest *flow, struct cst_error **error)
{
	if (cst_stacks_finish(flow->stacks, error) < 0)
		return -1;
	array_for_each(thread, &flow->threads)
		if (thread->position && !add_jump(flow, thread, 0))
			return error_no_memory(error);
	return 0;
}

void flow_digest_release(struct flow_digest *flow)
{
	array_for_each(thread, &flow->threads) {
		array_free(&thread->digests);
		array_free(&thread->jumps);
	}
	array_free(&flow->threads);
	array_free(&flow->blocks);
	array_free(&flow->is_plain);
	divergence_site_release(&flow->site);
	cst_stacks_free(flow->stacks);
}
