/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/scan.h"

#include "decoder/isa/isa.h"

enum { LONGEST_IT_BLOCK = 4 };

static void end_with_waypoint(struct block_scan *scan, struct instruction last, bool is_in_it_block)
{
	struct cst_block *block = &scan->block;
	/* A block can be entered after an IT that it does not hold. */
	bool may_follow_it =
		block->isa == CST_ISA_T32 && block->instruction_count <= LONGEST_IT_BLOCK;

	scan->end = END_WAYPOINT;
	if (last.class != CLASS_BRANCH)
		return;
	block->flags = last.flags | (is_in_it_block ? CST_RANGE_CONDITIONAL : 0);
	if (!(block->flags & CST_RANGE_CONDITIONAL) && !may_follow_it)
		scan->end = END_SURE_BRANCH;
	if (!(block->flags & CST_RANGE_INDIRECT)) {
		block->displacement = block->size - last.size + last.displacement;
		scan->switches_isa = last.target_isa != block->isa;
	}
}

struct block_scan scan_block(const uint8_t *code, size_t available, uint64_t address,
			     enum cst_isa isa, uint8_t waypoints)
{
	struct block_scan scan = { .block = { .code = code, .isa = isa }, .end = END_NO_CODE };
	struct cst_block *block = &scan.block;
	unsigned int it_end = 0;

	while (block->instruction_count < MAX_BLOCK_INSTRUCTIONS && available - block->size >= 2 &&
	       available - block->size >= cst_instruction_size(code + block->size, isa)) {
		struct instruction next =
			instruction_classify(code + block->size, address + block->size, isa);

		if (next.class & CLASS_UNDEFINED & ~waypoints) {
			scan.end = block->size ? END_OPEN : END_UNDEFINED;
			break;
		}
		scan.end = END_OPEN;
		block->size += next.size;
		block->last_size = next.size;
		block->instruction_count++;
		if (next.class & waypoints) {
			end_with_waypoint(&scan, next, block->instruction_count <= it_end);
			break;
		}
		if (next.it_length)
			it_end = block->instruction_count + next.it_length;
	}
	return scan;
}

struct cst_block block_cut(const struct cst_block *block, unsigned int count, unsigned int size)
{
	struct cst_block cut = { block->image, block->code, block->offset, .isa = block->isa };

	while (cut.instruction_count < count && cut.size < size && cut.size < block->size) {
		cut.last_size = cst_instruction_size(cut.code + cut.size, cut.isa);
		cut.size += cut.last_size;
		cut.instruction_count++;
	}
	return cut;
}
