/* SPDX-License-Identifier: Apache-2.0 */
/* Shares out the cost of each function of a call graph among its lines. */
#include <cstrace/image.h>

#include "decoder/analysis/call-graph.h"

static bool charge_line(struct call_graph *graph, ssize_t line, struct cst_cost cost)
{
	if (line < 0 || !array_extend_to(&graph->self, line + 1))
		return false;
	cst_cost_add(&graph->self.items[line], cost);
	return true;
}

/* Only a function with bounds is sure to be the one that ran its code. */
static bool charge_block(struct call_graph *graph, uint32_t function, const struct cst_block *block,
			 struct cst_cost cost)
{
	const struct cst_stacks *stacks = graph->stacks;
	struct line_piece pieces[MAX_LINE_PIECES];
	uint32_t left = block->instruction_count;
	int count = 0;

	if (cst_stacks_function(stacks, function)->kind == CST_FUNCTION_BOUNDED)
		count = line_table_split(&graph->table, stacks, function, block, pieces);
	for (int i = 0; i < count; left -= pieces[i++].instruction_count)
		if (!charge_line(graph, pieces[i].line,
				 cost_take_share(&cost, pieces[i].instruction_count, left)))
			return false;
	return count >= 0;
}

int call_graph_end_capture(struct call_graph *graph, const struct cst_decoder *decoder,
			   struct cst_error **error)
{
	if (cst_stacks_finish(graph->stacks, error) < 0 ||
	    counts_end_capture(graph->counts, decoder, error) < 0)
		return -1;
	for (size_t i = 0; i < graph->blocks.count; i++) {
		const struct graph_block *block = &graph->blocks.items[i];

		if ((block->cost.cycles || block->cost.time) &&
		    !charge_block(graph, block->function, cst_decoder_block(decoder, i),
				  block->cost))
			return error_no_memory(error);
	}
	array_free(&graph->blocks);
	hash_map_free(&graph->arcs_by_block);
	return 0;
}

static bool charge_range(struct call_graph *graph, const struct range_count *range)
{
	const struct cst_registry *registry = cst_stacks_registry(graph->stacks);
	const struct cst_image *image = cst_registry_get(registry, range->image)->image;
	uint64_t size;
	const uint8_t *bytes = cst_image_bytes(image, &size);
	struct cst_block block = { .offset = range->offset,
				   .size = range->size,
				   .instruction_count = range->instruction_count,
				   .isa = range->isa };
	uint32_t function;

	if (!cst_image_debug_file(image) || range->offset + range->size > size)
		return true;
	block.code = bytes + range->offset;
	function = cst_stacks_function_at(graph->stacks, image, range->offset);
	return function &&
	       charge_block(
		       graph, function, &block,
		       (struct cst_cost){ .instructions = range->runs * range->instruction_count });
}

/* What no line has taken of a function's own cost goes to its start. */
static bool charge_remainders(struct call_graph *graph)
{
	const struct cst_stacks *stacks = graph->stacks;
	cleanup_free struct cst_cost *left = calloc(stacks_function_limit(stacks), sizeof(*left));

	if (!left)
		return false;
	array_for_each(tally, &graph->tallies.all)
		cst_cost_add(&left[tally->group], tally->self);
	for (size_t i = 0; i < graph->self.count; i++) {
		struct cst_cost *rest = &left[graph->table.lines.items[i].function];
		struct cst_cost taken = graph->self.items[i];

		*rest = cst_cost_less(
			*rest, (struct cst_cost){ MIN(taken.instructions, rest->instructions),
						  MIN(taken.cycles, rest->cycles),
						  MIN(taken.time, rest->time) });
	}
	for (size_t i = CST_NO_FUNCTION + 1; i < stacks_function_limit(stacks); i++)
		if (!charge_line(graph,
				 line_table_find(&graph->table, stacks, i,
						 cst_stacks_function(stacks, i)->offset),
				 left[i]))
			return false;
	return array_extend_to(&graph->self, graph->table.lines.count);
}

int call_graph_finish(struct call_graph *graph, struct cst_error **error)
{
	array_for_each(range, &counts_tables(graph->counts)->ranges)
		if (!charge_range(graph, range))
			return error_no_memory(error);
	return charge_remainders(graph) ? 0 : error_no_memory(error);
}
