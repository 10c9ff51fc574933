/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/pgo/sampler.h"

#include <cstrace/instruction.h>

enum {
	SMALLEST_PAGE = 4096,
	STACK_ROOM = 8 * SAMPLE_BRANCHES,
	TAKEN_BRANCH = CST_RANGE_TAKEN | CST_RANGE_BRANCH,
};

/* The mappings that the output has told of. */
struct sampled_process {
	int32_t pid;
	uint32_t version; /* no other process, or earlier state of this one, has the same */
	ARRAY(struct code_mapping) mappings;
};

/* Where a block last ran. */
struct block_place {
	uint64_t address;
	uint32_t version;
	uint16_t last; /* how far in its last instruction is */
	uint8_t last_size;
	bool is_wanted;
};

struct sampled_source {
	struct sampled_process *process;
	int32_t tid, cpu;
	uint32_t instructions; /* since the last sample */
	uint64_t last, next; /* the last instruction, and the address after it */
	bool has_branched; /* it was a taken branch */
	uint64_t depth; /* the branches since the flow was last broken */
	uint64_t wanted_until; /* the depth at which the wanted file leaves the stack */
	size_t top; /* the stack grows down, so that a sample is one copy */
	struct branch_entry stack[STACK_ROOM];
};

struct sampler {
	struct perf_writer *writer;
	struct cst_registry *registry;
	const struct target_binary *target;
	ARRAY(bool) wanted; /* by index in the registry */
	uint32_t versions;

	/* The rest lasts for one capture. */
	const struct cst_decoder *decoder;
	ARRAY(struct sampled_source) sources;
	ARRAY(struct block_place) places; /* by block number */
	struct hash_map processes; /* by pid */
	struct hash_map names; /* by tid */
};

struct sampler *sampler_new(struct perf_writer *writer, struct cst_registry *registry,
			    const struct target_binary *target, struct cst_error **error)
{
	struct sampler *sampler = malloc(sizeof(*sampler));

	if (!sampler)
		return (void)error_no_memory(error), NULL;
	*sampler = (struct sampler){ .writer = writer, .registry = registry, .target = target };
	return sampler;
}

static void forget_capture(struct sampler *sampler)
{
	hash_map_for_each(entry, &sampler->processes) {
		struct sampled_process *process = entry->pointer;

		if (process)
			array_free(&process->mappings);
		free(process);
	}
	hash_map_free(&sampler->processes);
	hash_map_free(&sampler->names);
	array_free(&sampler->sources);
	array_free(&sampler->places);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	forget_capture(sampler);
	array_free(&sampler->wanted);
	free(sampler);
}

/* The tools take all code between two entries to have run, so no stack may span a break. */
static void break_stack(struct sampled_source *source)
{
	source->has_branched = false;
	source->depth = source->wanted_until = 0;
}

static bool enter_thread(struct sampler *sampler, struct sampled_source *source, int32_t pid,
			 int32_t tid)
{
	struct hash_entry *entry = hash_map_put(&sampler->processes, pid, 0);

	if (entry && !entry->pointer && (entry->pointer = malloc(sizeof(struct sampled_process))))
		*(struct sampled_process *)entry->pointer =
			(struct sampled_process){ .pid = pid, .version = ++sampler->versions };
	if (!entry || !entry->pointer)
		return false;
	if (source->process != entry->pointer || source->tid != tid)
		break_stack(source);
	source->process = entry->pointer;
	source->tid = tid;
	return true;
}

/* Where the trace names no thread, each source stands for a process. */
static bool follow_context(struct sampler *sampler, size_t index, const struct cst_context *context)
{
	int32_t tid = context->tid >= 0 ? context->tid : (int32_t)index + 1;
	int32_t pid = context->pid >= 0 ? context->pid : tid;
	struct hash_entry *named = hash_map_put(&sampler->names, tid, 0);

	if (named && context->name && named->pointer != context->name) {
		named->pointer = (void *)context->name;
		perf_writer_name(sampler->writer, pid, tid, context->name);
	}
	return named && enter_thread(sampler, &sampler->sources.items[index], pid, tid);
}

int sampler_start_capture(struct sampler *sampler, const struct cst_capture *capture,
			  const struct cst_decoder *decoder, struct cst_error **error)
{
	forget_capture(sampler);
	sampler->decoder = decoder;
	if (!array_extend_to(&sampler->sources, cst_capture_source_count(capture)))
		return error_no_memory(error);
	for (size_t i = 0; i < sampler->sources.count; i++) {
		sampler->sources.items[i].cpu = cst_capture_source(capture, i)->cpu;
		sampler->sources.items[i].top = STACK_ROOM - SAMPLE_BRANCHES;
		if (!follow_context(sampler, i, &(struct cst_context){ .pid = -1, .tid = -1 }))
			return error_no_memory(error);
	}
	return 0;
}

/* As a loader maps it: the block's segment from the start of a page, or plain bytes whole. */
static struct code_mapping mapping_of(const struct cst_block *block, uint64_t address)
{
	size_t count;
	const struct cst_segment *segments = cst_image_segments(block->image, &count);
	uint64_t start = 0, end;

	if (!cst_image_bytes(block->image, &end))
		end = block->offset + block->size;
	for (size_t i = 0; i < count; i++) {
		if (block->offset - segments[i].offset < segments[i].size) {
			start = segments[i].offset / SMALLEST_PAGE * SMALLEST_PAGE;
			end = segments[i].offset + segments[i].size;
		}
	}
	start = MAX(start, block->offset - MIN(block->offset, address));
	return (struct code_mapping){ block->image, address - (block->offset - start), end - start,
				      start };
}

static bool tell_mapping(struct sampler *sampler, struct sampled_process *process,
			 struct code_mapping mapping)
{
	size_t kept = 0;

	array_for_each(known, &process->mappings)
		if (known->image == mapping.image && known->address == mapping.address &&
		    known->offset == mapping.offset)
			return true;
	array_for_each(known, &process->mappings)
		if (known->address - mapping.address >= mapping.size &&
		    mapping.address - known->address >= known->size)
			process->mappings.items[kept++] = *known;
	if (kept < process->mappings.count) {
		process->version = ++sampler->versions;
		array_for_each(source, &sampler->sources)
			if (source->process == process)
				break_stack(source);
	}
	process->mappings.count = kept;
	perf_writer_map(sampler->writer, process->pid, &mapping);
	return array_append(&process->mappings, mapping);
}

static NOINLINE bool place_block(struct sampler *sampler, struct sampled_process *process,
				 const struct cst_record *range)
{
	const struct cst_block *block = cst_decoder_block(sampler->decoder, range->block);
	struct code_mapping mapping = mapping_of(block, range->address);
	int index = cst_registry_add(sampler->registry, block->image, NULL);

	if (index < 0)
		return false;
	/* The tools merge by path, so every copy of a build goes by that of the first. */
	mapping.image = cst_registry_get(sampler->registry, index)->image;
	if ((size_t)index == sampler->wanted.count &&
	    !array_append(&sampler->wanted,
			  !sampler->target->named ||
				  target_binary_is(sampler->target, mapping.image)))
		return false;
	if (!array_extend_to(&sampler->places, range->block + 1) ||
	    !tell_mapping(sampler, process, mapping))
		return false;
	sampler->places.items[range->block] =
		(struct block_place){ range->address, process->version,
				      block->size - block->last_size, block->last_size,
				      sampler->wanted.items[index] };
	return true;
}

static NOINLINE void take_sample(struct sampler *sampler, struct sampled_source *source,
				 const struct cst_record *range)
{
	const struct cst_block *block = cst_decoder_block(sampler->decoder, range->block);
	struct branch_sample sample = {
		.pid = source->process->pid,
		.tid = source->tid,
		.cpu = source->cpu,
		.branches = &source->stack[source->top],
		.branch_count = MIN(source->depth, SAMPLE_BRANCHES),
	};
	size_t at = 0;

	source->instructions -= SAMPLE_PERIOD;
	for (size_t i = source->instructions + 1; i < range->instruction_count; i++)
		at += cst_block_instruction_size(block, at);
	sample.address = range->address + at;
	if (source->depth < source->wanted_until)
		perf_writer_sample(sampler->writer, &sample);
}

static ALWAYS_INLINE void follow_range(struct sampled_source *source,
				       const struct cst_record *range, struct block_place place)
{
	if (UNLIKELY(!source->has_branched & (range->address != source->next)))
		break_stack(source);
	if (UNLIKELY(!source->top)) {
		source->top = STACK_ROOM - SAMPLE_BRANCHES;
		memcpy(&source->stack[source->top], source->stack,
		       SAMPLE_BRANCHES * sizeof(*source->stack));
	}
	/* Written either way, since no predictor knows whether the traced branch was taken. */
	source->stack[source->top - 1] = branch_entry_of(source->last, range->address);
	source->top -= source->has_branched;
	source->depth += source->has_branched;
	if (place.is_wanted)
		source->wanted_until = source->depth + SAMPLE_BRANCHES + 1;
	source->last = range->address + place.last;
	source->next = source->last + place.last_size;
	source->has_branched = (range->flags & TAKEN_BRANCH) == TAKEN_BRANCH;
	source->instructions += range->instruction_count;
}

static ALWAYS_INLINE bool take_range(struct sampler *sampler, struct sampled_source *source,
				     const struct cst_record *range)
{
	const struct block_place *places = sampler->places.items;

	if (UNLIKELY(range->block >= sampler->places.count ||
		     places[range->block].address != range->address ||
		     places[range->block].version != source->process->version) &&
	    !place_block(sampler, source->process, range))
		return false;
	follow_range(source, range, sampler->places.items[range->block]);
	if (UNLIKELY(source->instructions >= SAMPLE_PERIOD))
		take_sample(sampler, source, range);
	return true;
}

static bool take_event(struct sampler *sampler, const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CONTEXT)
		return follow_context(sampler, record->source, &record->event->context);
	if (record->kind == CST_RECORD_GAP || record->kind == CST_RECORD_TRACE_ON ||
	    record->kind == CST_RECORD_EXCEPTION)
		break_stack(&sampler->sources.items[record->source]);
	return true;
}

int sampler_feed(void *state, const struct cst_record *records, size_t count,
		 struct cst_error **error)
{
	struct sampler *sampler = state;
	struct sampled_source *source = &sampler->sources.items[records->source];

	for (const struct cst_record *record = records; record < records + count; record++)
		if (!(LIKELY(record->kind == CST_RECORD_RANGE) ? take_range(sampler, source, record)
							       : take_event(sampler, record)))
			return error_no_memory(error);
	return writer_check(sampler->writer->out, error);
}
