/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/lanes.h"

void lanes_pause(struct call_stacks *stacks, struct lane *lane)
{
	struct thread *thread = lane->thread;

	if (!thread)
		return;
	clock_add(&lane->clock, CALL_PAUSE, NO_FUNCTION, stack_running(&thread->stack),
		  thread->stack.frames.count);
	thread->losses = stacks->losses;
	lane->thread = NULL;
}

void lanes_start_late(struct call_stacks *stacks, struct lane *lane)
{
	lane->is_silent = lane->is_untimed = true;
	stacks->silent_lanes++;
	stacks->untimed_lanes++;
}

void lanes_note_record(struct call_stacks *stacks, struct lane *lane, bool is_timestamp)
{
	stacks->silent_lanes -= lane->is_silent;
	stacks->untimed_lanes -= lane->is_untimed && is_timestamp;
	lane->is_silent = false;
	lane->is_untimed &= !is_timestamp;
}

/* Where there is time, only a lane's first timestamp says where its part begins. */
static bool has_unread_lane(const struct call_stacks *stacks, const struct lane *own)
{
	if (!stacks->silent_lanes && !stacks->sink.has_time)
		return false;
	return stacks->untimed_lanes > own->is_untimed;
}

static void run_thread(struct call_stacks *stacks, struct lane *lane, struct thread *thread)
{
	struct lane *before = thread->lane;
	bool may_have_run = before && (thread->losses != stacks->losses || thread->may_have_left);

	if (lane->thread == thread)
		return;
	lanes_pause(stacks, lane);
	if (before && before != lane) {
		if (before->thread == thread)
			lanes_pause(stacks, before);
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

bool lanes_follow_context(struct call_stacks *stacks, struct lane *lane,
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

struct stack *lanes_stack(struct call_stacks *stacks, struct lane *lane)
{
	static const struct cst_context unknown = { .pid = -1, .tid = -1 };
	struct stack *stack;

	if (!lane->named && !lanes_follow_context(stacks, lane, &unknown))
		return NULL;
	run_thread(stacks, lane, lane->named);
	stack = &lane->thread->stack;
	if (lane->is_broken) {
		stack->departure.is_broken = true;
		/* Any pause can be one between the windows of a sampled capture. */
		if (cst_capture_is_sampled(stacks->capture) || lane->thread->may_have_left)
			stack_abandon(stack);
	}
	lane->is_broken = false;
	lane->thread->may_have_left = lane->thread->public.tid > 0 && has_unread_lane(stacks, lane);
	return stack;
}

struct lane *lanes_find(struct call_stacks *stacks, uint16_t source)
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
