/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/block-cycles.h"

/* A count comes after the code that it covers, and never later than this. */
enum { MAX_UNCOUNTED_INSTRUCTIONS = 1 << 20 };

struct cycle_source {
	uint64_t instructions; /* since its last count */
	ARRAY(uint32_t) blocks; /* the functions' among them */
};

static bool share_out(struct block_cycles *cycles, struct cycle_source *source, uint64_t count)
{
	array_for_each(block, &source->blocks) {
		if (!array_extend_to(&cycles->cycles, *block + 1))
			return false;
		cycles->cycles.items[*block] += (double)count / (double)source->instructions;
	}
	source->instructions = source->blocks.count = 0;
	return true;
}

static bool take_record(struct block_cycles *cycles, struct cycle_source *source,
			const struct cst_record *record)
{
	if (record->kind == CST_RECORD_CYCLES) {
		cycles->has_cycles = true;
		return share_out(cycles, source,
				 record->value == CST_CYCLES_UNKNOWN ? 0 : record->value);
	}
	if (record->kind != CST_RECORD_RANGE)
		return true;
	source->instructions += record->instruction_count;
	cycles->instructions += record->instruction_count;
	return !function_filter_holds(&cycles->filter, record->block) ||
	       source->instructions > MAX_UNCOUNTED_INSTRUCTIONS ||
	       array_append(&source->blocks, (uint32_t)record->block);
}

int block_cycles_feed(struct block_cycles *cycles, const struct cst_record *records, size_t count,
		      struct cst_error **error)
{
	if (!cycles->has_cycles && cycles->instructions > MAX_UNCOUNTED_INSTRUCTIONS)
		return 0;
	if (!array_extend_to(&cycles->sources, records->source + 1))
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++)
		if (!take_record(cycles, &cycles->sources.items[records->source], &records[i]))
			return error_no_memory(error);
	return 0;
}

void block_cycles_release(struct block_cycles *cycles)
{
	array_for_each(source, &cycles->sources)
		array_free(&source->blocks);
	array_free(&cycles->sources);
	array_free(&cycles->cycles);
	function_filter_release(&cycles->filter);
}
