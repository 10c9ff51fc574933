/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/call-stacks.h"

#include "decoder/analysis/caveats.h"
#include "decoder/analysis/sites.h"

struct thread {
	struct call_thread public;
	struct stack stack;
	struct lane *lane; /* where it ran last */
	uint32_t execs;
	uint64_t losses; /* the capture's, when its stack was last known to hold */
};

/* A source. */
struct lane {
	struct clock clock;
	struct thread *thread; /* running now; NULL before the first, or if it has moved on */
	struct thread *named; /* the thread of the last context, or NULL */
	bool is_broken; /* tracing has been off since the last range or exception */
};

struct call_stacks {
	struct catalog own_catalog;
	struct functions functions;
	struct call_sink sink;
	ARRAY(struct thread *) threads;
	uint32_t capture_count;

	/* The rest lasts for one capture. */
	const struct cst_capture *capture;
	size_t first_thread;
	struct hash_map threads_by_id;
	struct sites sites;
	ARRAY(struct lane *) lanes;
	struct lane *last_lane;
	uint64_t losses; /* gaps in which any thread could have run */
};

struct call_stacks *call_stacks_new(const struct call_stacks_options *options,
				    struct cst_error **error)
{
	struct call_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return (void)error_no_memory(error), NULL;
	stacks->functions.catalog = options->catalog ?: &stacks->own_catalog;
	stacks->sink.listen = options->listen;
	stacks->sink.listener = options->listener;
	stacks->sites.blocks = options->blocks;
	return stacks;
}

static void forget_capture(struct call_stacks *stacks)
{
	for (; stacks->first_thread < stacks->threads.count; stacks->first_thread++)
		array_free(&stacks->threads.items[stacks->first_thread]->stack.frames);
	array_for_each(lane, &stacks->lanes) {
		if (*lane)
			clock_release(&(*lane)->clock);
		free(*lane);
	}
	array_free(&stacks->lanes);
	sites_release(&stacks->sites);
	hash_map_free(&stacks->threads_by_id);
	stacks->last_lane = NULL;
}

void call_stacks_free(struct call_stacks *stacks)
{
	if (!stacks)
		return;
	forget_capture(stacks);
	array_for_each(thread, &stacks->threads) {
		free((*thread)->public.name);
		free(*thread);
	}
	array_free(&stacks->threads);
	functions_release(&stacks->functions);
	catalog_release(&stacks->own_catalog);
	cst_error_free(stacks->sink.error);
	free(stacks);
}

void call_stacks_start_capture(struct call_stacks *stacks, const struct cst_capture *capture,
			       const struct cst_decoder *decoder)
{
	stacks->capture_count++;
	stacks->capture = capture;
	stacks->sites.decoder = decoder;
}

static void pause_thread(struct call_stacks *stacks, struct lane *lane)
{
	struct thread *thread = lane->thread;

	if (!thread)
		return;
	clock_add(&lane->clock, CALL_PAUSE, NO_FUNCTION, stack_running(&thread->stack),
		  thread->stack.frames.count);
	thread->losses = stacks->losses;
	lane->thread = NULL;
}

static void run_thread(struct call_stacks *stacks, struct lane *lane, struct thread *thread)
{
	struct lane *before = thread->lane;
	bool may_have_run = before && thread->losses != stacks->losses;

	if (lane->thread == thread)
		return;
	pause_thread(stacks, lane);
	if (before && before != lane) {
		if (before->thread == thread)
			pause_thread(stacks, before);
		clock_flush_thread(&before->clock, &thread->public);
	}
	clock_hand_over(&lane->clock, &thread->public);
	lane->thread = thread;
	thread->lane = lane;
	thread->stack.clock = &lane->clock;
	thread->losses = stacks->losses;
	if (may_have_run)
		stack_abandon(&thread->stack);
}

static struct thread *add_thread(struct call_stacks *stacks)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || !array_append(&stacks->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->public.index = stacks->threads.count - 1;
	thread->public.capture = stacks->capture_count - 1;
	thread->stack.functions = &stacks->functions;
	return thread;
}

static bool describe_thread(struct thread *thread, const struct cst_context *context,
			    const char *name)
{
	thread->execs = context->execs;
	thread->public.pid = context->pid;
	thread->public.tid = context->tid;
	if (!name || (thread->public.name && strcmp(name, thread->public.name) == 0))
		return true;
	free(thread->public.name);
	thread->public.name = strdup(name);
	return thread->public.name;
}

/* Every CPU has an idle thread 0 of its own. A bare context ID still tells threads apart. */
static struct hash_entry *thread_slot(struct call_stacks *stacks, const struct lane *lane,
				      const struct cst_context *context)
{
	const struct cst_core_state *core = &context->core;

	if (context->tid > 0)
		return hash_map_put(&stacks->threads_by_id, context->tid, 0);
	if (context->tid < 0 && core->has_context_id && core->context_id)
		return hash_map_put(&stacks->threads_by_id, core->context_id, 1);
	return hash_map_put(&stacks->threads_by_id, lane->clock.source, context->tid ? 2 : 3);
}

static bool follow_context(struct call_stacks *stacks, struct lane *lane,
			   const struct cst_context *context)
{
	struct hash_entry *slot = thread_slot(stacks, lane, context);
	struct thread *thread = slot ? slot->pointer : NULL;
	const char *name = context->name;

	if (!slot)
		return false;
	if (thread &&
	    (thread->execs != context->execs ||
	     (thread->public.pid != context->pid && thread->public.pid > 0 && context->pid > 0))) {
		run_thread(stacks, lane, thread);
		stack_abandon(&thread->stack);
		thread = NULL;
	}
	thread = thread ?: add_thread(stacks);
	if (!name && slot->subkey > 1)
		name = cst_capture_source(stacks->capture, lane->clock.source)->name;
	if (!thread || !describe_thread(thread, context, name))
		return false;
	if (slot->subkey == 1)
		thread->public.tid = (int32_t)(context->core.context_id & INT32_MAX);
	slot->pointer = lane->named = thread;
	run_thread(stacks, lane, thread);
	return true;
}

/* The stack that the next record of @lane acts on, or NULL when memory runs out. */
static struct stack *stack_on(struct call_stacks *stacks, struct lane *lane)
{
	static const struct cst_context unknown = { .pid = -1, .tid = -1 };
	struct stack *stack;

	if (!lane->named && !follow_context(stacks, lane, &unknown))
		return NULL;
	run_thread(stacks, lane, lane->named);
	stack = &lane->thread->stack;
	if (lane->is_broken) {
		stack->departure.is_broken = true;
		/* Between the windows of a sampled capture, anything can have run. */
		if (cst_capture_is_sampled(stacks->capture) &&
		    stack->departure.kind != DEPART_EXCEPTION)
			stack_abandon(stack);
	}
	lane->is_broken = false;
	return stack;
}

static void follow_gap(struct call_stacks *stacks, struct lane *lane, struct stack *stack,
		       enum cst_gap_reason reason)
{
	clock_add(&lane->clock, CALL_GAP, reason, stack_running(stack), stack->frames.count);
	if (reason == CST_GAP_NO_IMAGE) {
		stack_lose_sight(stack, cst_gap_reason_name(reason));
	} else {
		stack_abandon(stack);
		if (gap_is_loss(reason))
			lane->thread->losses = ++stacks->losses;
	}
	clock_break(&lane->clock);
}

static bool follow_flow_event(struct call_stacks *stacks, struct lane *lane,
			      const struct cst_record *record)
{
	struct stack *stack = stack_on(stacks, lane);

	if (!stack)
		return false;
	if (record->kind == CST_RECORD_GAP)
		follow_gap(stacks, lane, stack, record->event->gap.reason);
	else if (record->kind == CST_RECORD_EXCEPTION)
		stack_take_exception(stack, &record->event->exception);
	else if (stack->departure.kind > DEPART_LOST)
		stack->departure.kind = DEPART_EXCEPTION_RETURN;
	return true;
}

static bool follow_event(struct call_stacks *stacks, struct lane *lane,
			 const struct cst_record *record)
{
	switch (record->kind) {
	case CST_RECORD_GAP:
	case CST_RECORD_EXCEPTION:
	case CST_RECORD_EXCEPTION_RETURN:
		return follow_flow_event(stacks, lane, record);
	case CST_RECORD_CONTEXT:
		return follow_context(stacks, lane, &record->event->context);
	case CST_RECORD_TRACE_ON:
		lane->is_broken = true;
		clock_break(&lane->clock);
		break;
	case CST_RECORD_TIMESTAMP:
		if (record->flags & CST_TIMESTAMP_HAS_CYCLES)
			clock_cycles_so_far(&lane->clock, record->block);
		clock_timestamp(&lane->clock, cst_capture_time(stacks->capture, record->value));
		break;
	case CST_RECORD_CYCLES:
		clock_cycles(&lane->clock, record->value == CST_CYCLES_UNKNOWN ? 0 : record->value);
		break;
	default:
		break;
	}
	return true;
}

static const struct cst_record *follow_run(struct call_stacks *stacks, struct lane *lane,
					   const struct cst_record *range,
					   const struct cst_record *end)
{
	struct stack *stack = stack_on(stacks, lane);

	return stack ? sites_follow(&stacks->sites, stack, range, end) : NULL;
}

static struct lane *find_lane(struct call_stacks *stacks, uint16_t source)
{
	struct lane *lane;

	if (!array_extend_to(&stacks->lanes, source + 1))
		return NULL;
	if (stacks->lanes.items[source])
		return stacks->lanes.items[source];
	lane = stacks->lanes.items[source] = calloc(1, sizeof(*lane));
	if (!lane || !clock_init(&lane->clock, &stacks->sink))
		return NULL;
	lane->clock.source = source;
	return lane;
}

static int check_sink(struct call_stacks *stacks, struct cst_error **error)
{
	if (!stacks->sink.has_failed)
		return 0;
	call_sink_fail(&stacks->sink);
	return error_move(error, &stacks->sink.error);
}

int call_stacks_feed(void *consumer, const struct cst_record *records, size_t count,
		     struct cst_error **error)
{
	struct call_stacks *stacks = consumer;
	const struct cst_record *end = records + count;
	struct lane *lane;

	if (!count || stacks->sink.has_failed)
		return check_sink(stacks, error);
	lane = find_lane(stacks, records->source);
	if (stacks->last_lane && stacks->last_lane != lane)
		clock_deliver(&stacks->last_lane->clock);
	stacks->last_lane = lane;
	while (lane && records && records < end) {
		if (records->kind == CST_RECORD_RANGE)
			records = follow_run(stacks, lane, records, end);
		else
			records = follow_event(stacks, lane, records) ? records + 1 : NULL;
	}
	if (!lane || !records)
		call_sink_fail(&stacks->sink);
	return check_sink(stacks, error);
}

int call_stacks_end_capture(struct call_stacks *stacks, struct cst_error **error)
{
	if (stacks->sink.has_failed)
		return check_sink(stacks, error);
	array_for_each(lane, &stacks->lanes) {
		if (!*lane)
			continue;
		pause_thread(stacks, *lane);
		clock_flush(&(*lane)->clock);
	}
	for (size_t i = stacks->first_thread; i < stacks->threads.count; i++) {
		struct thread *thread = stacks->threads.items[i];
		struct clock *clock = thread->stack.clock;

		clock_set(clock, thread->public.wall);
		clock_hand_over(clock, &thread->public);
		stack_abandon(&thread->stack);
		clock_flush(clock);
	}
	forget_capture(stacks);
	return check_sink(stacks, error);
}

static const struct thread *thread_on(const struct call_stacks *stacks, size_t source)
{
	const struct lane *lane = source < stacks->lanes.count ? stacks->lanes.items[source] : NULL;

	return lane ? lane->named : NULL;
}

const struct call_thread *call_stacks_thread_on(const struct call_stacks *stacks, size_t source)
{
	const struct thread *thread = thread_on(stacks, source);

	return thread ? &thread->public : NULL;
}

bool call_stacks_frame(const struct call_stacks *stacks, size_t source, size_t level,
		       struct call_frame *result)
{
	const struct thread *thread = thread_on(stacks, source);
	const struct frame *frame;
	uint32_t number = NO_BLOCK;

	if (!thread || level >= thread->stack.frames.count)
		return false;
	frame = stack_top(&thread->stack) - level;
	*result = (struct call_frame){ .function = &stacks->functions.all.items[frame->function] };
	if (level)
		number = frame[1].call_block;
	else if (thread->stack.departure.next)
		number = thread->stack.departure.block;
	if (number != NO_BLOCK && result->function->kind != FUNCTION_EVENT) {
		const struct cst_block *block = cst_decoder_block(stacks->sites.decoder, number);

		result->image = block->image;
		result->offset = block->offset + block->size - block->last_size;
	}
	return true;
}

const struct call_thread *call_stacks_thread(const struct call_stacks *stacks, size_t index)
{
	return index < stacks->threads.count ? &stacks->threads.items[index]->public : NULL;
}

const struct functions *call_stacks_functions(const struct call_stacks *stacks)
{
	return &stacks->functions;
}

uint32_t call_stacks_region(struct call_stacks *stacks, const struct cst_image *image,
			    uint64_t offset)
{
	return functions_region(&stacks->functions, image, offset);
}

const struct cst_block *call_stacks_block(const struct call_stacks *stacks, uint32_t block)
{
	return cst_decoder_block(stacks->sites.decoder, block);
}

bool call_stacks_have_lines(const struct call_stacks *stacks)
{
	return stacks->sites.has_lines;
}

bool call_stacks_have_time(const struct call_stacks *stacks)
{
	return stacks->sink.has_time;
}

bool call_stacks_have_cycles(const struct call_stacks *stacks)
{
	return stacks->sink.has_cycles;
}

int call_stacks_check_cost(const struct call_stacks *stacks, enum cost_kind kind,
			   struct cst_error **error)
{
	if (kind == COST_INSTRUCTIONS ||
	    (kind == COST_TIME ? stacks->sink.has_time : stacks->sink.has_cycles))
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "the trace has no %s",
		  kind == COST_TIME ? "timestamps" : "cycle counts");
	return error_hint(error, "record it %s, or count instructions",
			  kind == COST_TIME ? "without --no-timestamps" : "with --cycles");
}
