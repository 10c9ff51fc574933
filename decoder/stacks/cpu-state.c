/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/cpu-state.h"

#include "decoder/flow/thread-context.h"

void cpu_state_pause(struct cst_stacks *stacks, struct cpu_state *cpu)
{
	struct traced_thread *thread = cpu->thread;

	if (!thread)
		return;
	clock_add(&cpu->clock, CST_CALL_SWITCH_OUT, CST_NO_FUNCTION, stack_running(&thread->stack),
		  thread->stack.frames.count);
	thread->losses = stacks->losses;
	cpu->thread = NULL;
}

void cpu_state_start_late(struct cst_stacks *stacks, struct cpu_state *cpu)
{
	cpu->is_silent = cpu->is_untimed = true;
	stacks->silent_cpus++;
	stacks->untimed_cpus++;
}

void cpu_state_note_record(struct cst_stacks *stacks, struct cpu_state *cpu, bool is_timestamp)
{
	stacks->silent_cpus -= cpu->is_silent;
	stacks->untimed_cpus -= cpu->is_untimed && is_timestamp;
	cpu->is_silent = false;
	cpu->is_untimed &= !is_timestamp;
}

/* Where there is time, only a CPU's first timestamp says where its part begins. */
static bool has_unread_cpu(const struct cst_stacks *stacks, const struct cpu_state *own)
{
	if (!stacks->silent_cpus && !stacks->sink.has_time)
		return false;
	return stacks->untimed_cpus > own->is_untimed;
}

static void run_thread(struct cst_stacks *stacks, struct cpu_state *cpu,
		       struct traced_thread *thread)
{
	struct cpu_state *before = thread->cpu;
	bool may_have_run = before && (thread->losses != stacks->losses || thread->may_have_left);

	if (cpu->thread == thread)
		return;
	cpu_state_pause(stacks, cpu);
	if (before && before != cpu) {
		if (before->thread == thread)
			cpu_state_pause(stacks, before);
		clock_flush_thread(&before->clock, &thread->public);
	}
	clock_hand_over(&cpu->clock, &thread->public);
	cpu->thread = thread;
	thread->cpu = cpu;
	thread->public.source = cpu->clock.source;
	thread->stack.clock = &cpu->clock;
	thread->losses = stacks->losses;
	if (may_have_run)
		stack_abandon(&thread->stack);
}

struct traced_thread *cpu_state_add_thread(struct cst_stacks *stacks)
{
	struct traced_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || !array_append(&stacks->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->public.index = stacks->threads.count - 1;
	thread->public.capture = stacks->capture_count - 1;
	thread->stack.functions = &stacks->functions;
	return thread;
}

static bool describe_thread(struct traced_thread *thread, const struct cst_context *context,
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

bool cpu_state_follow_context(struct cst_stacks *stacks, struct cpu_state *cpu,
			      const struct cst_context *context)
{
	struct thread_key key = thread_key_of(context, cpu->clock.source);
	struct hash_entry *slot = hash_map_put(&stacks->threads_by_id, key.id, key.kind);
	struct traced_thread *thread = slot ? slot->pointer : NULL;
	const char *name = context->name;

	if (!slot)
		return false;
	if (thread &&
	    (thread->execs != context->execs ||
	     (thread->public.pid != context->pid && thread->public.pid > 0 && context->pid > 0))) {
		run_thread(stacks, cpu, thread);
		stack_abandon(&thread->stack);
		thread = NULL;
	}
	thread = thread ?: cpu_state_add_thread(stacks);
	if (!name && key.kind >= KEY_SOURCE)
		name = cst_capture_source(stacks->capture, cpu->clock.source)->name;
	if (!thread || !describe_thread(thread, context, name))
		return false;
	if (key.kind == KEY_CONTEXT_ID)
		thread->public.tid = (int32_t)(context->core.context_id & INT32_MAX);
	slot->pointer = cpu->named = thread;
	run_thread(stacks, cpu, thread);
	return true;
}

struct stack *cpu_state_stack(struct cst_stacks *stacks, struct cpu_state *cpu)
{
	static const struct cst_context unknown = { .pid = -1, .tid = -1 };
	struct stack *stack;

	if (!cpu->named && !cpu_state_follow_context(stacks, cpu, &unknown))
		return NULL;
	run_thread(stacks, cpu, cpu->named);
	stack = &cpu->thread->stack;
	if (cpu->is_broken) {
		stack->departure.is_broken = true;
		/* Any pause can be one between the windows of a sampled capture. */
		if (cst_capture_is_sampled(stacks->capture) || cpu->thread->may_have_left)
			stack_abandon(stack);
	}
	cpu->is_broken = false;
	cpu->thread->may_have_left = cpu->thread->public.tid > 0 && has_unread_cpu(stacks, cpu);
	return stack;
}

struct cpu_state *cpu_state_find(struct cst_stacks *stacks, uint16_t source)
{
	struct cpu_state *cpu;

	if (!array_extend_to(&stacks->cpus, source + 1))
		return NULL;
	if (stacks->cpus.items[source])
		return stacks->cpus.items[source];
	cpu = stacks->cpus.items[source] = calloc(1, sizeof(*cpu));
	if (!cpu || !clock_init(&cpu->clock, &stacks->sink))
		return NULL;
	cpu->clock.source = source;
	if (stacks->call && stacks->call->start) {
		clock_timestamp(&cpu->clock, stacks->call->start);
		cpu->clock.steady_time = stacks->steady_time;
		cpu->clock.steady_instructions = stacks->steady_instructions;
	}
	return cpu;
}
