/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/call-stacks.h"

#include "decoder/analysis/caveats.h"
#include "decoder/input/capture.h"
#include "decoder/stacks/cpu-state.h"

struct call_stacks *call_stacks_new(const struct call_stacks_options *options,
				    struct cst_error **error)
{
	struct call_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return (void)error_no_memory(error), NULL;
	stacks->functions.registry = options->registry ?: &stacks->own_registry;
	stacks->sink.listen = options->listen;
	stacks->sink.listener = options->listener;
	stacks->sites.blocks = options->blocks;
	return stacks;
}

static void forget_capture(struct call_stacks *stacks)
{
	for (; stacks->first_thread < stacks->threads.count; stacks->first_thread++)
		array_free(&stacks->threads.items[stacks->first_thread]->stack.frames);
	array_for_each(cpu, &stacks->cpus) {
		if (*cpu)
			clock_release(&(*cpu)->clock);
		free(*cpu);
	}
	array_free(&stacks->cpus);
	sites_release(&stacks->sites);
	hash_map_free(&stacks->threads_by_id);
	stacks->last_cpu = NULL;
	stacks->silent_cpus = stacks->untimed_cpus = 0;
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
	image_registry_release(&stacks->own_registry);
	cst_error_free(stacks->sink.error);
	free(stacks);
}

static bool traces_instructions(const struct cst_source *source)
{
	return source->unit.protocol != CST_PROTOCOL_STM &&
	       source->unit.protocol != CST_PROTOCOL_ITM;
}

void call_stacks_start_capture(struct call_stacks *stacks, const struct cst_capture *capture,
			       const struct cst_decoder *decoder)
{
	stacks->capture_count++;
	stacks->capture = capture;
	stacks->sites.decoder = decoder;
	/* A CPU that is not selected is a CPU whose part never begins. */
	array_for_each(source, &capture->sources) {
		if (!source->is_selected && traces_instructions(&source->public)) {
			stacks->silent_cpus++;
			stacks->untimed_cpus++;
		}
	}
}

int call_stacks_expect_tails(struct call_stacks *stacks, const uint64_t *tail_bytes,
			     struct cst_error **error)
{
	for (size_t i = 0; tail_bytes && i < cst_capture_source_count(stacks->capture); i++) {
		struct cpu_state *cpu;

		if (!tail_bytes[i] || !traces_instructions(cst_capture_source(stacks->capture, i)))
			continue;
		cpu = cpu_state_find(stacks, i);
		if (!cpu)
			return error_no_memory(error);
		cpu_state_start_late(stacks, cpu);
	}
	return 0;
}

static void follow_gap(struct call_stacks *stacks, struct cpu_state *cpu, struct stack *stack,
		       enum cst_gap_reason reason)
{
	clock_add(&cpu->clock, CALL_GAP, reason, stack_running(stack), stack->frames.count);
	if (reason == CST_GAP_NO_IMAGE) {
		stack_lose_sight(stack, cst_gap_reason_name(reason));
	} else {
		stack_abandon(stack);
		if (gap_is_loss(reason))
			cpu->thread->losses = ++stacks->losses;
	}
	clock_break(&cpu->clock);
}

static bool follow_flow_event(struct call_stacks *stacks, struct cpu_state *cpu,
			      const struct cst_record *record)
{
	struct stack *stack = cpu_state_stack(stacks, cpu);

	if (!stack)
		return false;
	if (record->kind == CST_RECORD_GAP)
		follow_gap(stacks, cpu, stack, record->event->gap.reason);
	else if (record->kind == CST_RECORD_EXCEPTION)
		stack_take_exception(stack, &record->event->exception);
	else if (stack->departure.kind > DEPART_LOST)
		stack->departure.kind = DEPART_EXCEPTION_RETURN;
	return true;
}

static bool follow_event(struct call_stacks *stacks, struct cpu_state *cpu,
			 const struct cst_record *record)
{
	switch (record->kind) {
	case CST_RECORD_GAP:
	case CST_RECORD_EXCEPTION:
	case CST_RECORD_EXCEPTION_RETURN:
		return follow_flow_event(stacks, cpu, record);
	case CST_RECORD_CONTEXT:
		return cpu_state_follow_context(stacks, cpu, &record->event->context);
	case CST_RECORD_TRACE_ON:
		cpu->is_broken = true;
		clock_break(&cpu->clock);
		break;
	case CST_RECORD_TIMESTAMP:
		cpu_state_note_record(stacks, cpu, true);
		if (record->flags & CST_TIMESTAMP_HAS_CYCLES)
			clock_cycles_so_far(&cpu->clock, record->block);
		clock_timestamp(&cpu->clock, cst_capture_time(stacks->capture, record->value));
		break;
	case CST_RECORD_CYCLES:
		clock_cycles(&cpu->clock, record->value == CST_CYCLES_UNKNOWN ? 0 : record->value);
		break;
	default:
		break;
	}
	return true;
}

static const struct cst_record *follow_run(struct call_stacks *stacks, struct cpu_state *cpu,
					   const struct cst_record *range,
					   const struct cst_record *end)
{
	struct stack *stack = cpu_state_stack(stacks, cpu);

	return stack ? sites_follow(&stacks->sites, stack, range, end) : NULL;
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
	struct cpu_state *cpu;

	if (!count || stacks->sink.has_failed)
		return check_sink(stacks, error);
	cpu = cpu_state_find(stacks, records->source);
	if (stacks->last_cpu && stacks->last_cpu != cpu)
		clock_deliver(&stacks->last_cpu->clock);
	stacks->last_cpu = cpu;
	if (cpu)
		cpu_state_note_record(stacks, cpu, false);
	while (cpu && records && records < end) {
		if (records->kind == CST_RECORD_RANGE)
			records = follow_run(stacks, cpu, records, end);
		else
			records = follow_event(stacks, cpu, records) ? records + 1 : NULL;
	}
	if (!cpu || !records)
		call_sink_fail(&stacks->sink);
	return check_sink(stacks, error);
}

int call_stacks_end_capture(struct call_stacks *stacks, struct cst_error **error)
{
	if (stacks->sink.has_failed)
		return check_sink(stacks, error);
	array_for_each(cpu, &stacks->cpus) {
		if (!*cpu)
			continue;
		cpu_state_pause(stacks, *cpu);
		clock_flush(&(*cpu)->clock);
	}
	for (size_t i = stacks->first_thread; i < stacks->threads.count; i++) {
		struct traced_thread *thread = stacks->threads.items[i];
		struct clock *clock = thread->stack.clock;

		clock_set(clock, thread->public.wall);
		clock_hand_over(clock, &thread->public);
		stack_abandon(&thread->stack);
		clock_flush(clock);
	}
	forget_capture(stacks);
	return check_sink(stacks, error);
}

static const struct traced_thread *thread_on(const struct call_stacks *stacks, size_t source)
{
	const struct cpu_state *cpu =
		source < stacks->cpus.count ? stacks->cpus.items[source] : NULL;

	return cpu ? cpu->named : NULL;
}

const struct call_thread *call_stacks_thread_on(const struct call_stacks *stacks, size_t source)
{
	const struct traced_thread *thread = thread_on(stacks, source);

	return thread ? &thread->public : NULL;
}

bool call_stacks_frame(const struct call_stacks *stacks, size_t source, size_t level,
		       struct call_frame *result)
{
	const struct traced_thread *thread = thread_on(stacks, source);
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
