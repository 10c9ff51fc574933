/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/line-table.h"

#include <cstrace/instruction.h>
#include <cstrace/source.h>

int line_table_init(struct line_table *table, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	*table = (struct line_table){ .source = cst_lines_new(&cause) };
	return table->source || cst_error_code(cause) == CST_ERROR_UNSUPPORTED
		       ? 0
		       : error_move(error, &cause);
}

void line_table_release(struct line_table *table)
{
	cst_lines_free(table->source);
	array_free(&table->lines);
	hash_map_free(&table->indexes);
}

ssize_t line_table_find(struct line_table *table, const struct cst_stacks *stacks,
			uint32_t function, uint64_t offset)
{
	const struct cst_image *image = cst_stacks_function(stacks, function)->image;
	struct cst_line frame = { 0 };
	struct hash_entry *entry;
	uint64_t owner;

	if (!image || !cst_lines_find(table->source, image, offset, &frame) || !frame.file)
		frame = (struct cst_line){ 0 };
	table->has_files |= frame.file != NULL;
	owner = table->is_by_function || !frame.file ? function : 0;
	entry = hash_map_put(&table->indexes, (uintptr_t)frame.file, owner << 32 | frame.line);
	if (entry && !entry->number &&
	    array_append(&table->lines, (struct code_line){ frame.file, frame.line, function }))
		entry->number = table->lines.count;
	return entry ? (ssize_t)entry->number - 1 : -1;
}

int line_table_split(struct line_table *table, const struct cst_stacks *stacks, uint32_t function,
		     const struct cst_block *block, struct line_piece pieces[MAX_LINE_PIECES])
{
	int count = 0;

	for (size_t i = 0, at = 0; i < block->instruction_count; i++) {
		ssize_t line = line_table_find(table, stacks, function, block->offset + at);

		if (line < 0)
			return -1;
		if (!count || pieces[count - 1].line != (uint32_t)line)
			pieces[count++] = (struct line_piece){ line, 0 };
		pieces[count - 1].instruction_count++;
		at += cst_block_instruction_size(block, at);
	}
	return count;
}

static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	return amount ? amount / whole * part + amount % whole * part / whole : 0;
}

struct cst_cost cost_take_share(struct cst_cost *cost, uint64_t part, uint64_t whole)
{
	struct cst_cost share = { share_of(cost->instructions, part, whole),
				  share_of(cost->cycles, part, whole),
				  share_of(cost->time, part, whole) };

	*cost = cst_cost_less(*cost, share);
	return share;
}
