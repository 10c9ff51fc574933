/* SPDX-License-Identifier: Apache-2.0 */

#include "common/util/sized.h"
#include "decoder/engine/decoder-private.h"
#include "decoder/stacks/course.h"
#include "decoder/stacks/one-call.h"

struct cst_stacks *cst_stacks_new(const struct cst_stacks_options *options,
				  struct cst_error **error)
{
	cleanup_free struct cst_stacks *stacks = calloc(1, sizeof(*stacks));
	struct cst_stacks_options known;

	if (!stacks)
		return (void)error_no_memory(error), NULL;
	if (options_copy(&known, sizeof(known), options, error) < 0 ||
	    (!known.registry && !(stacks->own_registry = cst_registry_new(error))))
		return NULL;
	stacks->functions.registry = known.registry ?: stacks->own_registry;
	stacks->sink.listen = known.listen;
	stacks->sink.listener = known.listener;
	stacks->sites.blocks = known.blocks;
	return TAKE(stacks);
}

static void forget_capture(struct cst_stacks *stacks)
{
	for (; stacks->first_thread < stacks->threads.count; stacks->first_thread++)
		array_free(&stacks->threads.items[stacks->first_thread]->stack.frames);
	array_for_each(cpu, &stacks->cpus) {
		if (*cpu)
			clock_release(&(*cpu)->clock);
		free(*cpu);
	}
	array_free(&stacks->cpus);
	hash_map_free(&stacks->threads_by_id);
	stacks->last_cpu = NULL;
	stacks->silent_cpus = stacks->untimed_cpus = 0;
}

static void forget_threads(struct cst_stacks *stacks)
{
	forget_capture(stacks);
	array_for_each(thread, &stacks->threads) {
		free((*thread)->public.name);
		free(*thread);
	}
	stacks->threads.count = stacks->first_thread = 0;
}

void cst_stacks_free(struct cst_stacks *stacks)
{
	if (!stacks)
		return;
	forget_threads(stacks);
	sites_release(&stacks->sites);
	array_free(&stacks->lent_frames);
	free(stacks->bookmark.state);
	array_free(&stacks->threads);
	functions_release(&stacks->functions);
	cst_registry_free(stacks->own_registry);
	cst_error_free(stacks->sink.error);
	free(stacks);
}

static bool traces_instructions(const struct cst_source *source)
{
	return source->unit.protocol != CST_PROTOCOL_STM &&
	       source->unit.protocol != CST_PROTOCOL_ITM;
}

/* No stack may outlast a time off the CPU in which its thread could have run in unread trace. */
static bool note_unread_trace(struct cst_stacks *stacks, const struct cst_decoder *decoder,
			      size_t index)
{
	struct cpu_state *cpu;

	if (!stacks->capture->sources.items[index].is_selected) {
		stacks->silent_cpus++;
		stacks->untimed_cpus++;
	} else if (decoder->sources[index].is_tail) {
		cpu = cpu_state_find(stacks, index);
		if (!cpu)
			return false;
		cpu_state_start_late(stacks, cpu);
	}
	return true;
}

static int start_following(struct cst_stacks *stacks, struct cst_error **error)
{
	stacks->sink.position = 0;
	stacks->sink.unpaused = (struct cst_pause){ 0 };
	for (size_t i = 0; i < stacks->capture->sources.count; i++)
		if (traces_instructions(cst_capture_source(stacks->capture, i)) &&
		    !note_unread_trace(stacks, stacks->sites.decoder, i))
			return error_no_memory(error);
	return 0;
}

int cst_stacks_start(struct cst_stacks *stacks, const struct cst_decoder *decoder,
		     struct cst_error **error)
{
	stacks->capture_count++;
	stacks->capture = stacks->sink.capture = decoder->capture;
	stacks->sink.trace_clock = decoder->capture->clock;
	stacks->sites.decoder = stacks->sink.decoder = decoder;
	stacks->call = decoder->narrowing.has_call ? &decoder->narrowing.call : NULL;
	return start_following(stacks, error) ?: stacks->call ? one_call_start(stacks, error) : 0;
}

int stacks_start_over(struct cst_stacks *stacks, struct cst_error **error)
{
	forget_threads(stacks);
	stacks->losses = 0;
	stacks->sink.has_time = stacks->sink.has_cycles = false;
	return start_following(stacks, error);
}

static void follow_gap(struct cst_stacks *stacks, struct cpu_state *cpu, struct stack *stack,
		       enum cst_gap_reason reason)
{
	clock_add(&cpu->clock, CST_CALL_GAP, reason, stack_running(stack), stack->frames.count);
	if (reason == CST_GAP_NO_IMAGE) {
		stack_lose_sight(stack, cst_gap_reason_name(reason));
	} else {
		stack_abandon(stack);
		if (cst_gap_is_loss(reason))
			cpu->thread->losses = ++stacks->losses;
	}
	clock_break(&cpu->clock);
}

static bool follow_flow_event(struct cst_stacks *stacks, struct cpu_state *cpu,
			      const struct cst_record *record)
{
	struct stack *stack = cpu_state_stack(stacks, cpu);

	if (!stack)
		return false;
	stack->reached = call_sink_position(&stacks->sink, record + 1);
	if (record->kind == CST_RECORD_GAP)
		follow_gap(stacks, cpu, stack, record->event->gap.reason);
	else if (record->kind == CST_RECORD_EXCEPTION)
		stack_take_exception(stack, &record->event->exception);
	else if (stack->departure.kind > DEPART_LOST)
		stack->departure.kind = DEPART_EXCEPTION_RETURN;
	return true;
}

static bool follow_event(struct cst_stacks *stacks, struct cpu_state *cpu,
			 const struct cst_record *record)
{
	stacks->sink.record = record;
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
	case CST_RECORD_CYCLES:
		cpu_state_note_record(stacks, cpu, record->kind == CST_RECORD_TIMESTAMP);
		clock_take_record(&cpu->clock, record);
		break;
	default:
		break;
	}
	return true;
}

static const struct cst_record *follow_run(struct cst_stacks *stacks, struct cpu_state *cpu,
					   const struct cst_record *range,
					   const struct cst_record *end)
{
	struct stack *stack = cpu_state_stack(stacks, cpu);

	return stack ? course_follow(&stacks->sites, stack, range, end) : NULL;
}

static int check_sink(struct cst_stacks *stacks, struct cst_error **error)
{
	if (!stacks->sink.has_failed)
		return 0;
	call_sink_fail(&stacks->sink);
	return error_move(error, &stacks->sink.error);
}

int cst_stacks_feed(struct cst_stacks *stacks, const struct cst_record *records, size_t count,
		    struct cst_error **error)
{

	const struct cst_record *end = records + count;
	struct cpu_state *cpu;

	if (!count || stacks->sink.has_failed)
		return check_sink(stacks, error);
	stacks->sink.records = stacks->sink.record = records;
	cpu = cpu_state_find(stacks, records->source);
	if (stacks->last_cpu && stacks->last_cpu != cpu)
		clock_deliver(&stacks->last_cpu->clock);
	stacks->last_cpu = cpu;
	if (cpu)
		cpu_state_note_record(stacks, cpu, false);
	while (cpu && records && records < end) {
		if (records->kind == CST_RECORD_RANGE || records->kind == CST_RECORD_PATH)
			records = follow_run(stacks, cpu, records, end);
		else
			records = follow_event(stacks, cpu, records) ? records + 1 : NULL;
	}
	stacks->sink.position += count;
	stacks->sink.records = stacks->sink.record = NULL;
	if (!cpu || !records)
		call_sink_fail(&stacks->sink);
	return check_sink(stacks, error);
}

int cst_stacks_finish(struct cst_stacks *stacks, struct cst_error **error)
{
	if (stacks->sink.has_failed)
		return check_sink(stacks, error);
	if (stacks->call)
		one_call_finish(stacks);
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
	sites_release(&stacks->sites);
	return check_sink(stacks, error);
}

const struct cst_thread *cst_stacks_thread_on(const struct cst_stacks *stacks, size_t source)
{
	const struct cpu_state *cpu =
		source < stacks->cpus.count ? stacks->cpus.items[source] : NULL;

	return cpu && cpu->named ? &cpu->named->public : NULL;
}

cst_position cst_stacks_reached(const struct cst_stacks *stacks, const struct cst_thread *thread)
{
	return stacks->threads.items[thread->index]->stack.reached;
}

const struct cst_thread *cst_stacks_thread(const struct cst_stacks *stacks, size_t index)
{
	return index < stacks->threads.count ? &stacks->threads.items[index]->public : NULL;
}

const struct cst_function *cst_stacks_function(const struct cst_stacks *stacks, uint32_t number)
{
	return number && number < stacks->functions.all.count
		       ? &stacks->functions.all.items[number]->public
		       : NULL;
}

const struct cst_registry *cst_stacks_registry(const struct cst_stacks *stacks)
{
	return stacks->functions.registry;
}

uint32_t cst_stacks_function_at(struct cst_stacks *stacks, const struct cst_image *image,
				uint64_t offset)
{
	return functions_region(&stacks->functions, image, offset);
}

const struct cst_block *cst_stacks_block(const struct cst_stacks *stacks, uint32_t block)
{
	return cst_decoder_block(stacks->sites.decoder, block);
}

bool cst_stacks_have_lines(const struct cst_stacks *stacks)
{
	return stacks->sites.has_lines;
}

bool cst_stacks_have_time(const struct cst_stacks *stacks)
{
	return stacks->sink.has_time;
}

bool cst_stacks_have_cycles(const struct cst_stacks *stacks)
{
	return stacks->sink.has_cycles;
}
