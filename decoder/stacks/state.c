/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/state.h"

#include "decoder/engine/decoder-private.h"

void stacks_archive_release(struct stacks_archive *archive)
{
	array_free(&archive->archive.written);
	hash_map_free(&archive->image_numbers);
}

static uint32_t number_of(struct stacks_archive *archive, const struct cst_image *image)
{
	const struct cst_image *listed;
	const struct hash_entry *known;

	for (size_t i = archive->image_numbers.count;
	     (listed = cst_capture_image(archive->stacks->capture, i)); i++) {
		struct hash_entry *entry =
			hash_map_put(&archive->image_numbers, (uintptr_t)listed, 0);

		if (!entry)
			break;
		entry->number = i + 1;
	}
	known = hash_map_find(&archive->image_numbers, (uintptr_t)image, 0);
	archive->archive.has_failed |= image && !known;
	return known ? known->number : 0;
}

static const struct cst_image *image_of(const struct stacks_archive *archive, uint32_t number)
{
	return number ? cst_capture_image(archive->stacks->capture, number - 1) : NULL;
}

struct stored_function stacks_store_function(struct stacks_archive *archive, uint32_t number)
{
	const struct cst_function *function = cst_stacks_function(archive->stacks, number);

	return (struct stored_function){ number_of(archive, function->image),
					 function->kind,
					 function->is_stub,
					 function->is_interrupt,
					 function->offset,
					 function->kind == CST_FUNCTION_EVENT ? function->name
									      : NULL };
}

void archive_function(struct archive *archive, struct stored_function *function)
{
	uint64_t bits = archive_number(archive, function->kind << 2 | function->is_stub << 1 |
							function->is_interrupt);

	function->kind = bits >> 2;
	function->is_stub = BIT(bits, 1);
	function->is_interrupt = BIT(bits, 0);
	if (function->kind == CST_FUNCTION_EVENT) {
		function->name = archive_text(archive, function->name) ?: "";
		return;
	}
	ARCHIVE(archive, function->image);
	ARCHIVE(archive, function->offset);
}

/* A function without bounds gives the number of the code around it too. */
static void archive_frame_function(struct stacks_archive *archive, struct frame *frame)
{
	struct functions *functions = &archive->stacks->functions;
	struct stored_function stored = { 0 };

	if (!archive->archive.is_reading)
		stored = stacks_store_function(archive, frame->function);
	archive_function(&archive->archive, &stored);
	if (!archive->archive.is_reading)
		return;
	if (stored.kind == CST_FUNCTION_EVENT)
		frame->region = functions_event(functions, stored.name);
	else if (stored.kind == CST_FUNCTION_BOUNDED)
		frame->region =
			functions_region(functions, image_of(archive, stored.image), stored.offset);
	else
		frame->region = functions_unknown(functions, image_of(archive, stored.image));
	frame->function = frame->region;
	if (frame->region && stored.kind == CST_FUNCTION_CALLED)
		frame->function = functions_called(functions, frame->region, stored.offset);
	archive->archive.has_failed |= !frame->function;
	if (!frame->function)
		return;
	functions->all.items[frame->function]->public.is_stub |= stored.is_stub;
	functions->all.items[frame->function]->public.is_interrupt |= stored.is_interrupt;
}

static const uint8_t *changed_code(const struct cst_capture *capture, uint64_t *size)
{
	*size = capture->changes.log_size;
	return capture->changes.overlay.bytes;
}

/* Where in the code log the block has its bytes, or 0 if they are its image's. */
static uint64_t offset_in_log(const struct cst_capture *capture, const struct cst_block *block)
{
	uint64_t size, offset = (uintptr_t)block->code - (uintptr_t)changed_code(capture, &size);

	return offset < size ? offset : 0;
}

/* The table of blocks is shared between threads, and is no part of what a reader sees change. */
static uint32_t restore_block(struct stacks_archive *archive, struct cst_block block,
			      uint64_t log_offset)
{
	struct cst_decoder *decoder = (struct cst_decoder *)archive->stacks->sites.decoder;
	uint64_t size = 0, offset = log_offset ?: block.offset;
	const uint8_t *bytes = block.image ? cst_image_bytes(block.image, &size) : NULL;

	if (log_offset)
		bytes = changed_code(archive->stacks->capture, &size);
	if (!bytes || offset > size || block.size > size - offset)
		return CST_NO_BLOCK;
	block.code = bytes + offset;
	return block_table_add(&decoder->blocks, &block, NULL);
}

static void archive_block(struct stacks_archive *archive, uint32_t *number)
{
	struct archive *bytes = &archive->archive;
	struct cst_block block = { 0 };
	uint64_t log_offset = 0;
	uint32_t image = 0;

	if (!bytes->is_reading && *number != CST_NO_BLOCK) {
		block = *cst_stacks_block(archive->stacks, *number);
		log_offset = offset_in_log(archive->stacks->capture, &block);
		image = number_of(archive, block.image);
	}
	if (ARCHIVE(bytes, image)) {
		block.image = image_of(archive, image);
		ARCHIVE(bytes, block.offset);
		ARCHIVE(bytes, log_offset);
		block.displacement = (int32_t)archive_number(bytes, (uint32_t)block.displacement);
		ARCHIVE(bytes, block.size);
		ARCHIVE(bytes, block.instruction_count);
		ARCHIVE(bytes, block.last_size);
		ARCHIVE(bytes, block.isa);
		ARCHIVE(bytes, block.flags);
	}
	if (bytes->is_reading)
		*number = restore_block(archive, block, log_offset);
}

static void archive_departure(struct stacks_archive *archive, struct departure *departure)
{
	struct archive *bytes = &archive->archive;

	if (ARCHIVE(bytes, departure->next))
		archive_block(archive, &departure->block);
	ARCHIVE(bytes, departure->kind);
	ARCHIVE(bytes, departure->flags);
	ARCHIVE(bytes, departure->is_broken);
}

static void archive_frame(struct stacks_archive *archive, struct frame *frame)
{
	struct archive *bytes = &archive->archive;

	archive_frame_function(archive, frame);
	archive_block(archive, &frame->call_block);
	ARCHIVE_OR_NONE(bytes, frame->return_address);
	ARCHIVE(bytes, frame->kind);
	ARCHIVE(bytes, frame->is_stub);
	frame->needs_care |= ARCHIVE(bytes, frame->is_setjmp);
	if (frame->kind != FRAME_EXCEPTION) {
		ARCHIVE_OR_NONE(bytes, frame->landing);
		return;
	}
	ARCHIVE(bytes, frame->is_system_call);
	archive_departure(archive, &frame->interrupted);
}

void archive_stack(struct stacks_archive *archive, struct stack *stack)
{
	struct archive *bytes = &archive->archive;

	ARCHIVE_LENGTH(bytes, &stack->frames);
	array_for_each(frame, &stack->frames)
		archive_frame(archive, frame);
	archive_departure(archive, &stack->departure);
	ARCHIVE(bytes, stack->reached);
	ARCHIVE(bytes, stack->excess);
	ARCHIVE(bytes, stack->search_debt);
}

static void archive_cost(struct archive *archive, struct cst_cost *cost)
{
	ARCHIVE(archive, cost->instructions);
	ARCHIVE(archive, cost->cycles);
	ARCHIVE(archive, cost->time);
}

/* A reference to a thread that is already there, or NULL. */
static struct traced_thread *archive_thread_link(struct stacks_archive *archive, const void *thread)
{
	const struct cst_stacks *stacks = archive->stacks;
	uint64_t number = archive_number(
		&archive->archive, thread ? ((const struct cst_thread *)thread)->index + 1 : 0);

	return number && number <= stacks->threads.count ? stacks->threads.items[number - 1] : NULL;
}

static struct cpu_state *archive_cpu_link(struct stacks_archive *archive,
					  const struct cpu_state *cpu)
{
	uint64_t number = archive_number(&archive->archive, cpu ? cpu->clock.source + 1 : 0);
	struct cpu_state *found = number ? cpu_state_find(archive->stacks, number - 1) : NULL;

	archive->archive.has_failed |= number && !found;
	return found;
}

static void archive_thread(struct stacks_archive *archive, struct traced_thread *thread)
{
	struct archive *bytes = &archive->archive;
	const char *name = archive_text(bytes, thread->public.name);

	if (bytes->is_reading && name)
		bytes->has_failed |= !(thread->public.name = strdup(name));
	thread->public.pid = (int32_t)archive_number(bytes, (uint32_t)thread->public.pid);
	thread->public.tid = (int32_t)archive_number(bytes, (uint32_t)thread->public.tid);
	archive_cost(bytes, &thread->public.cost);
	ARCHIVE(bytes, thread->public.wall);
	ARCHIVE(bytes, thread->public.first_wall);
	ARCHIVE(bytes, thread->public.source);
	ARCHIVE(bytes, thread->execs);
	ARCHIVE(bytes, thread->losses);
	ARCHIVE(bytes, thread->may_have_left);
	thread->cpu = archive_cpu_link(archive, thread->cpu);
	thread->stack.clock = thread->cpu ? &thread->cpu->clock : NULL;
	archive_stack(archive, &thread->stack);
}

static void archive_axis(struct archive *archive, struct clock_axis *axis)
{
	ARCHIVE(archive, axis->is_traced);
	ARCHIVE(archive, axis->stamped);
	ARCHIVE(archive, axis->instructions);
	ARCHIVE(archive, axis->value);
}

/* Events that wait for their time decide how it is shared out. Nobody needs their functions again.
 */
static void archive_waiting_events(struct archive *archive, struct clock *clock)
{
	size_t count = archive_count(archive, clock_waiting(clock));

	if (archive->is_reading && !clock_reserve(clock, count)) {
		archive->has_failed = true;
		return;
	}
	clock->next = clock->events + count;
	for (size_t i = 0; i < count; i++) {
		struct cst_call_event *event = &clock->events[i];

		if (archive->is_reading) {
			*event = (struct cst_call_event){ .site = CST_NO_BLOCK,
							  .kind = CST_CALL_SWITCH_OUT };
			clock->times[i] = (struct cst_event_time){ 0 };
		}
		event->instructions =
			clock->instructions -
			archive_number(archive, clock->instructions - event->instructions);
		if (i < clock->cycles.stamped)
			ARCHIVE(archive, clock->times[i].cycles);
		if (i < clock->time.stamped) {
			ARCHIVE(archive, clock->times[i].time);
			ARCHIVE(archive, clock->times[i].wall);
		}
	}
}

static void archive_clock(struct stacks_archive *archive, struct clock *clock)
{
	struct archive *bytes = &archive->archive;

	ARCHIVE(bytes, clock->instructions);
	archive_cost(bytes, &clock->delivered);
	archive_axis(bytes, &clock->cycles);
	archive_axis(bytes, &clock->time);
	ARCHIVE(bytes, clock->early_cycles);
	ARCHIVE(bytes, clock->wall);
	ARCHIVE(bytes, clock->is_broken);
	ARCHIVE(bytes, clock->break_event);
	ARCHIVE(bytes, clock->steady_time);
	ARCHIVE(bytes, clock->steady_instructions);
	archive_waiting_events(bytes, clock);
	clock->thread = (struct cst_thread *)archive_thread_link(archive, clock->thread);
	ARCHIVE_LENGTH(bytes, &clock->handovers);
	array_for_each(handover, &clock->handovers) {
		ARCHIVE(bytes, handover->at);
		handover->thread =
			(struct cst_thread *)archive_thread_link(archive, handover->thread);
	}
}

static void archive_cpu(struct stacks_archive *archive, struct cpu_state *cpu)
{
	archive_clock(archive, &cpu->clock);
	cpu->thread = archive_thread_link(archive, cpu->thread);
	cpu->named = archive_thread_link(archive, cpu->named);
	ARCHIVE(&archive->archive, cpu->is_broken);
}

static void archive_thread_keys(struct stacks_archive *archive)
{
	struct hash_map *keys = &archive->stacks->threads_by_id;
	struct archive *bytes = &archive->archive;
	struct hash_entry *entry = NULL;

	for (size_t left = archive_count(bytes, keys->count); left-- && !bytes->has_failed;) {
		struct hash_entry read = { 0 };

		entry = bytes->is_reading ? &read : hash_map_next(keys, entry);
		ARCHIVE(bytes, entry->key);
		ARCHIVE(bytes, entry->subkey);
		if (bytes->is_reading)
			entry = hash_map_put(keys, read.key, read.subkey);
		if (entry)
			entry->pointer = archive_thread_link(archive, entry->pointer);
		bytes->has_failed |= !entry;
	}
}

void archive_stacks(struct stacks_archive *archive)
{
	struct cst_stacks *stacks = archive->stacks;
	struct archive *bytes = &archive->archive;
	size_t threads = archive_count(bytes, stacks->threads.count), cpus;

	for (size_t i = 0; i < threads && !bytes->has_failed; i++) {
		bytes->has_failed = bytes->is_reading && !cpu_state_add_thread(stacks);
		if (!bytes->has_failed)
			archive_thread(archive, stacks->threads.items[i]);
	}
	archive_thread_keys(archive);
	cpus = archive_count(bytes, stacks->cpus.count);
	for (size_t i = 0; i < cpus; i++) {
		struct cpu_state *cpu =
			archive_cpu_link(archive, bytes->is_reading ? NULL : stacks->cpus.items[i]);

		if (cpu)
			archive_cpu(archive, cpu);
	}
	stacks->last_cpu = archive_cpu_link(archive, stacks->last_cpu);
	ARCHIVE(bytes, stacks->losses);
	ARCHIVE(bytes, stacks->sink.position);
	ARCHIVE(bytes, stacks->sink.has_time);
	ARCHIVE(bytes, stacks->sink.has_cycles);
}
