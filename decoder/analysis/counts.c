/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/counts.h"

enum {
	CHUNK = 1024,
	JUMP_CACHE_BITS = 15,
	JUMP_MASK = CST_RANGE_TAKEN | CST_RANGE_INDIRECT | CST_RANGE_EXCEPTION_RETURN,
	JUMP = CST_RANGE_TAKEN | CST_RANGE_INDIRECT,
};

/*
 * Each pair is for not taken, then taken. The counter that every range bumps is small, to stay in
 * the cache; a lap begins whenever it leaves 0.
 */
struct block_ticks {
	uint16_t by_outcome[2];
};

struct block_laps {
	uint64_t by_outcome[2];
	uint64_t in_paths[2]; /* runs, which are added at the end */
	bool has_run;
};

struct path_ticks {
	uint64_t runs;
	uint32_t first_block;
	uint32_t last_block : 24, last_flags : 8;
};

/* A taken indirect branch, from the end of one block to the start of another. */
struct jump {
	uint64_t blocks, count;
};

struct edge_state {
	uint32_t last_block;
	bool is_jumping; /* the last range ended in an indirect branch, whose target comes next */
	bool is_resuming; /* the next range may be where an exception was taken */
	int32_t tid;
};

struct counts {
	struct cst_registry *registry;
	struct count_tables tables;
	bool wants_edges;

	/* The rest lasts for one capture. */
	const struct cst_decoder *decoder; /* if it gives paths */
	ARRAY(struct path_ticks) paths;
	ARRAY(struct block_ticks) ticks;
	ARRAY(struct block_laps) laps;
	ARRAY(uint32_t) order; /* of first execution, which block numbers do not give */
	ARRAY(struct edge_state) sources;
	struct hash_map jumps;
	struct hash_map interrupted; /* thread and address to the block that was jumping there */
	uint64_t pairs[CHUNK + 1]; /* the jumps among the ranges in hand */
	struct jump jump_cache[1 << JUMP_CACHE_BITS];
};

struct counts *counts_new(struct cst_registry *registry, bool wants_edges, struct cst_error **error)
{
	struct counts *counts = calloc(1, sizeof(*counts));

	if (!counts)
		return (void)error_no_memory(error), NULL;
	counts->registry = registry;
	counts->wants_edges = wants_edges;
	return counts;
}

static void forget_capture(struct counts *counts)
{
	array_free(&counts->paths);
	array_free(&counts->ticks);
	array_free(&counts->laps);
	array_free(&counts->order);
	array_free(&counts->sources);
	hash_map_free(&counts->jumps);
	hash_map_free(&counts->interrupted);
}

void counts_free(struct counts *counts)
{
	if (!counts)
		return;
	forget_capture(counts);
	array_free(&counts->tables.ranges);
	array_free(&counts->tables.edges);
	free(counts);
}

static bool evict_jump(struct counts *counts, struct jump *jump)
{
	struct hash_entry *entry;

	if (!jump->count)
		return true;
	entry = hash_map_put(&counts->jumps, jump->blocks >> 32, (uint32_t)jump->blocks);
	if (entry)
		entry->number += jump->count;
	jump->count = 0;
	return entry;
}

static ALWAYS_INLINE bool count_jump(struct counts *counts, uint64_t blocks)
{
	struct jump *jump =
		&counts->jump_cache[blocks * 0x9e3779b97f4a7c15ULL >> (64 - JUMP_CACHE_BITS)];

	if (UNLIKELY(jump->blocks != blocks)) {
		if (!evict_jump(counts, jump))
			return false;
		jump->blocks = blocks;
	}
	jump->count++;
	return true;
}

void counts_allow_paths(struct counts *counts, struct cst_decoder *decoder)
{
	counts->decoder = decoder;
	cst_decoder_allow_paths(decoder, false);
}

static bool meet_block(struct counts *counts, uint32_t block)
{
	if (!array_extend_to(&counts->ticks, block + CHUNK) ||
	    !array_extend_to(&counts->laps, block + CHUNK))
		return false;
	if (counts->laps.items[block].has_run)
		return true;
	counts->laps.items[block].has_run = true;
	return array_append(&counts->order, block);
}

static bool begin_lap(struct counts *counts, uint32_t block, bool is_taken)
{
	return meet_block(counts, block) && ++counts->laps.items[block].by_outcome[is_taken];
}

static NOINLINE bool meet_path(struct counts *counts, uint32_t number)
{
	const struct cst_path path = cst_decoder_path(counts->decoder, number);
	const struct cst_record *last = &path.ranges[path.count - 1];

	for (size_t i = 0; i < path.count; i++)
		if (!meet_block(counts, path.ranges[i].block))
			return false;
	if (!array_extend_to(&counts->paths, number + 1))
		return false;
	counts->paths.items[number] =
		(struct path_ticks){ 0, path.ranges->block, last->block, last->flags };
	return true;
}

static void spread_paths(struct counts *counts)
{
	for (uint32_t number = 0; number < counts->paths.count; number++) {
		uint64_t runs = counts->paths.items[number].runs;
		struct cst_path path =
			runs ? cst_decoder_path(counts->decoder, number) : (struct cst_path){ 0 };

		for (size_t i = 0; i < path.count; i++)
			counts->laps.items[path.ranges[i].block]
				.in_paths[path.ranges[i].flags & CST_RANGE_TAKEN] += runs;
	}
}

static uint64_t runs_of(const struct counts *counts, uint32_t block, bool is_taken)
{
	const struct block_laps *laps = &counts->laps.items[block];
	uint16_t ticks = counts->ticks.items[block].by_outcome[is_taken];

	return (laps->by_outcome[is_taken] - (ticks != 0)) * (UINT16_MAX + 1) + ticks +
	       laps->in_paths[is_taken];
}

static ALWAYS_INLINE bool is_time(const struct cst_record *record)
{
	return record->kind == CST_RECORD_TIMESTAMP || record->kind == CST_RECORD_CYCLES;
}

/*
 * Counts the ranges and paths that @records starts with, and returns how many, or -1. It lists the
 * jumps first, since which ranges end in one is more than a branch predictor knows.
 */
static ALWAYS_INLINE ssize_t count_ranges(struct counts *counts, struct edge_state *source,
					  const struct cst_record *records, size_t count,
					  bool wants_edges)
{
	size_t found = 0, is_jumping = source->is_jumping, i;
	uint64_t last = source->last_block;

	for (i = 0; i < count; i++) {
		size_t number = records[i].block, first = number, flags = records[i].flags;
		uint64_t from = last;

		if (records[i].kind == CST_RECORD_PATH) {
			struct path_ticks *path;

			if (UNLIKELY(number >= counts->paths.count ||
				     !counts->paths.items[number].runs) &&
			    !meet_path(counts, number))
				return -1;
			path = &counts->paths.items[number];
			path->runs++;
			first = path->first_block;
			last = path->last_block;
			flags = path->last_flags;
		} else if (records[i].kind == CST_RECORD_RANGE) {
			size_t outcome = flags & CST_RANGE_TAKEN;

			if (UNLIKELY(number >= counts->ticks.count ||
				     !counts->ticks.items[number].by_outcome[outcome]) &&
			    !begin_lap(counts, number, outcome))
				return -1;
			counts->ticks.items[number].by_outcome[outcome]++;
			last = number;
		} else if (is_time(&records[i])) {
			continue;
		} else {
			break;
		}
		if (wants_edges) {
			counts->pairs[found] = from << 32 | first;
			found += is_jumping;
			is_jumping = (flags & JUMP_MASK) == JUMP;
		}
	}
	source->last_block = last;
	source->is_jumping = is_jumping;
	for (size_t at = 0; at < found; at++)
		if (!count_jump(counts, counts->pairs[at]))
			return -1;
	return (ssize_t)i;
}

/* An exception can come between a branch and its target. The edge counts once the target runs. */
static bool interrupt_jump(struct counts *counts, const struct edge_state *source,
			   const struct cst_exception *exception)
{
	struct hash_entry *entry;

	if (!source->is_jumping || !exception->has_return_address)
		return true;
	entry = hash_map_put(&counts->interrupted, source->tid, exception->return_address);
	if (entry)
		entry->number = source->last_block;
	return entry;
}

static void resume_jump(struct counts *counts, struct edge_state *source, uint64_t address)
{
	const struct hash_entry *entry = hash_map_find(&counts->interrupted, source->tid, address);

	source->is_resuming = false;
	if (!entry)
		return;
	source->last_block = entry->number;
	source->is_jumping = true;
	hash_map_remove(&counts->interrupted, source->tid, address);
}

static bool follow_event(struct counts *counts, struct edge_state *source,
			 const struct cst_record *record)
{
	switch (record->kind) {
	case CST_RECORD_EXCEPTION:
		if (!interrupt_jump(counts, source, &record->event->exception))
			return false;
		break;
	case CST_RECORD_CONTEXT:
		if (record->event->context.tid == source->tid)
			return true;
		source->tid = record->event->context.tid;
		break;
	case CST_RECORD_GAP:
		if (record->event->gap.reason != CST_GAP_NO_IMAGE)
			hash_map_free(&counts->interrupted);
		break;
	case CST_RECORD_TRACE_ON:
	case CST_RECORD_EXCEPTION_RETURN:
		break;
	default:
		return true;
	}
	source->is_jumping = false;
	source->is_resuming = true;
	return true;
}

int counts_feed(struct counts *counts, const struct cst_record *records, size_t count,
		struct cst_error **error)
{
	struct edge_state *source;

	if (!count)
		return 0;
	if (!array_extend_to(&counts->sources, records->source + 1))
		return error_no_memory(error);
	source = &counts->sources.items[records->source];
	for (const struct cst_record *end = records + count; records < end;) {
		size_t most = MIN(end - records, CHUNK);
		ssize_t done;

		if (records->kind != CST_RECORD_RANGE && records->kind != CST_RECORD_PATH) {
			done = !counts->wants_edges || follow_event(counts, source, records) ? 1
											     : -1;
		} else if (counts->wants_edges) {
			if (source->is_resuming)
				resume_jump(counts, source, records->address);
			done = count_ranges(counts, source, records, most, true);
		} else {
			done = count_ranges(counts, source, records, most, false);
		}
		if (done < 0)
			return error_no_memory(error);
		records += done;
	}
	return 0;
}

static int add_edge(struct counts *counts, const struct cst_block *from,
		    const struct cst_image *to_image, uint64_t to, uint64_t count,
		    struct cst_error **error)
{
	int from_index = cst_registry_add(counts->registry, from->image, error);
	int to_index = cst_registry_add(counts->registry, to_image, error);
	struct edge_count edge = {
		from_index, to_index, from->offset + from->size - from->last_size,
		to,	    count,    from->flags
	};

	if (from_index < 0 || to_index < 0)
		return -1;
	return array_append(&counts->tables.edges, edge) ? 0 : error_no_memory(error);
}

static int add_block(struct counts *counts, const struct cst_block *block, uint32_t number,
		     struct cst_error **error)
{
	int image = cst_registry_add(counts->registry, block->image, error);
	int64_t target = (int64_t)block->offset + block->displacement;
	struct range_count range = {
		.image = image,
		.offset = block->offset,
		.runs = runs_of(counts, number, false) + runs_of(counts, number, true),
		.taken = block->flags & CST_RANGE_BRANCH ? runs_of(counts, number, true) : 0,
		.size = block->size,
		.instruction_count = block->instruction_count,
		.last_size = block->last_size,
		.isa = block->isa,
		.flags = block->flags,
	};

	if (image < 0)
		return -1;
	if (!array_append(&counts->tables.ranges, range))
		return error_no_memory(error);
	if (!counts->wants_edges || !range.taken || (block->flags & CST_RANGE_INDIRECT) ||
	    target < 0)
		return 0;
	return add_edge(counts, block, block->image, target, range.taken, error);
}

int counts_end_capture(struct counts *counts, const struct cst_decoder *decoder,
		       struct cst_error **error)
{
	spread_paths(counts);
	array_for_each(number, &counts->order) {
		const struct cst_block *block = cst_decoder_block(decoder, *number);

		if (block->image && add_block(counts, block, *number, error) < 0)
			return -1;
	}
	for (size_t i = 0; i < COUNT_OF(counts->jump_cache); i++)
		if (!evict_jump(counts, &counts->jump_cache[i]))
			return error_no_memory(error);
	hash_map_for_each(jump, &counts->jumps) {
		const struct cst_block *from = cst_decoder_block(decoder, jump->key);
		const struct cst_block *to = cst_decoder_block(decoder, jump->subkey);

		if (from->image && to->image &&
		    add_edge(counts, from, to->image, to->offset, jump->number, error) < 0)
			return -1;
	}
	forget_capture(counts);
	count_tables_merge(&counts->tables);
	return 0;
}

const struct count_tables *counts_tables(const struct counts *counts)
{
	return &counts->tables;
}
