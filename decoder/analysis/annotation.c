/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/annotation.h"

#include "common/util/sorted.h"
#include "decoder/analysis/loops.h"

static size_t index_of(const struct annotation *annotation, uint64_t offset)
{
	const struct annotated_instruction *all = annotation->instructions.items;
	size_t at = PARTITION_POINT(i, annotation->instructions.count, all[i].offset < offset);

	return at < annotation->instructions.count && all[at].offset == offset ? at : NO_TARGET;
}

/* The instruction set that the function ran in, or CST_ISA_OTHER if none of it ran. */
static enum cst_isa isa_of(const struct annotation *annotation, const struct count_tables *tables)
{
	const struct cst_symbol *symbol = &annotation->symbol;
	const struct range_count *ranges = tables->ranges.items;
	size_t at = PARTITION_POINT(
		i, tables->ranges.count,
		(COMPARE(ranges[i].image, annotation->image_index)
			 ?: COMPARE(ranges[i].offset, symbol->offset + symbol->size)) < 0);

	if (!at || ranges[at - 1].image != annotation->image_index ||
	    ranges[at - 1].offset + ranges[at - 1].size <= symbol->offset)
		return CST_ISA_OTHER;
	return ranges[at - 1].isa;
}

/* Mapping symbols mark the literal pools within a function, in a file that has any. */
static bool is_data(const struct annotation *annotation, uint64_t offset)
{
	const struct cst_image *image = annotation->image;
	uint64_t end = UINT64_MAX;

	return cst_image_isa_at(image, cst_image_link_address(image, annotation->symbol.offset),
				&end) != CST_ISA_OTHER &&
	       cst_image_isa_at(image, cst_image_link_address(image, offset), &end) ==
		       CST_ISA_OTHER;
}

static bool list_instructions(struct annotation *annotation, const instruction_counts *counts,
			      enum cst_isa isa)
{
	uint64_t end, offset = annotation->symbol.offset;
	const uint8_t *bytes = cst_image_bytes(annotation->image, &end);
	unsigned int it_left = 0;

	end = MIN(end, offset + annotation->symbol.size);
	while (offset + 2 <= end && offset + cst_instruction_size(bytes + offset, isa) <= end) {
		struct instruction_count count = instruction_counts_at(counts, offset);
		struct annotated_instruction next = { offset, count.runs, count.taken, .isa = isa };

		next.branch = cst_instruction_classify(
			bytes + offset, cst_image_link_address(annotation->image, offset), isa);
		/* Unmarked data can seem to run on into code that is known to have run. */
		if (!count.runs &&
		    (is_data(annotation, offset) ||
		     (next.branch.size == 4 && instruction_counts_at(counts, offset + 2).runs))) {
			next.isa = CST_ISA_OTHER;
			next.branch = (struct cst_branch){ .size = isa == CST_ISA_T32 ? 2 : 4 };
		}
		next.is_conditional = it_left || (next.branch.flags & CST_RANGE_CONDITIONAL);
		it_left = next.branch.it_length ?: it_left - (it_left > 0);
		if (!array_append(&annotation->instructions, next))
			return false;
		annotation->runs += count.runs;
		offset += next.branch.size;
	}
	return true;
}

static void find_targets(struct annotation *annotation)
{
	array_for_each(each, &annotation->instructions)
		each->target =
			(each->branch.flags & (CST_RANGE_BRANCH | CST_RANGE_INDIRECT |
					       CST_RANGE_CALL)) == CST_RANGE_BRANCH
				? index_of(annotation, each->offset + each->branch.displacement)
				: NO_TARGET;
}

static void add_cycles(struct annotation *annotation, const struct block_cycles *cycles)
{
	for (size_t number = 0; number < cycles->cycles.count; number++) {
		double each = cycles->cycles.items[number];
		const struct cst_block *block =
			each > 0 ? cst_decoder_block(cycles->filter.decoder, number) : NULL;

		for (size_t at = 0; block && block->image == annotation->image && at < block->size;
		     at += cst_block_instruction_size(block, at)) {
			size_t index = index_of(annotation, block->offset + at);

			if (index == NO_TARGET)
				continue;
			annotation->instructions.items[index].cycles += each;
			annotation->cycles += each;
		}
	}
}

int annotation_make(struct annotation *annotation, const struct count_tables *tables,
		    const instruction_counts *counts, const struct block_cycles *cycles,
		    struct cst_error **error)
{
	enum cst_isa isa = isa_of(annotation, tables);

	if (isa == CST_ISA_OTHER)
		return 0;
	if (!list_instructions(annotation, counts, isa))
		return error_no_memory(error);
	find_targets(annotation);
	add_cycles(annotation, cycles);
	return loops_find(annotation) ? 0 : error_no_memory(error);
}

void annotation_release(struct annotation *annotation)
{
	array_free(&annotation->instructions);
}
