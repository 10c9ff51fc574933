/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/calls/call-graph.h"

#include "decoder/image/image.h"

/* Arcs are numbered from 1 here, and 0 is none. */
struct open_call {
	uint32_t arc;
	struct cost before; /* the callee's total, if this is its outermost call */
};

struct graph_thread {
	ARRAY(struct open_call) calls;
	uint32_t block; /* one more than the last that was announced */
	struct arc orphan; /* the last call to end with no known caller */
};

struct graph_block {
	struct cost cost; /* its instructions are in the counts */
	uint32_t function;
	uint32_t last_arc, last_caller, last_callee;
};

static uint32_t find_arc(struct call_graph *graph, uint32_t caller, uint32_t callee, uint32_t site)
{
	const struct functions *functions = call_stacks_functions(graph->stacks);
	uint64_t offset = functions->all.items[caller].offset;
	struct hash_entry *entry;
	ssize_t line;

	if (site != NO_BLOCK) {
		const struct cst_block *block = call_stacks_block(graph->stacks, site);

		offset = block->offset + block->size - block->last_size;
	}
	line = line_table_find(&graph->table, functions, caller, offset);
	entry = line < 0 ? NULL : hash_map_put(&graph->arcs_by_line, line, callee);
	if (entry && !entry->number &&
	    array_append(&graph->arcs, (struct arc){ .line = line, .callee = callee }))
		entry->number = graph->arcs.count;
	return entry ? entry->number : 0;
}

static uint32_t arc_of(struct call_graph *graph, const struct call_event *event)
{
	struct graph_block *block = NULL;
	struct hash_entry *entry;

	if (event->site != NO_BLOCK && array_extend_to(&graph->blocks, event->site + 1)) {
		block = &graph->blocks.items[event->site];
		if (LIKELY(block->last_callee == event->function &&
			   block->last_caller == event->running))
			return block->last_arc;
	}
	entry = hash_map_put(&graph->arcs_by_block,
			     (uint64_t)event->running << 32 | event->function, event->site);
	if (!entry)
		return 0;
	entry->number =
		entry->number ?: find_arc(graph, event->running, event->function, event->site);
	if (block) {
		block->last_arc = entry->number;
		block->last_caller = event->running;
		block->last_callee = event->function;
	}
	return entry->number;
}

static bool adopt_orphan(struct call_graph *graph, const struct arc *orphan, uint32_t caller)
{
	uint32_t arc;

	if (!orphan->callee || orphan->callee == caller)
		return true;
	arc = find_arc(graph, caller, orphan->callee, NO_BLOCK);
	if (arc) {
		graph->arcs.items[arc - 1].calls++;
		cost_add(&graph->arcs.items[arc - 1].cost, orphan->cost);
	}
	return arc;
}

static bool open_call(struct call_graph *graph, struct graph_thread *thread,
		      const struct call_event *event, struct cost before)
{
	uint32_t arc = event->depth ? arc_of(graph, event) : 0;

	if ((event->depth && !arc) || !array_extend_to(&thread->calls, event->depth + 1))
		return false;
	thread->calls.items[event->depth] = (struct open_call){ arc, before };
	if (arc)
		graph->arcs.items[arc - 1].calls++;
	return event->kind != CALL_CALLER || adopt_orphan(graph, &thread->orphan, event->function);
}

static void close_call(struct call_graph *graph, struct graph_thread *thread,
		       const struct call_event *event, const struct tally *callee)
{
	const struct open_call *call = &thread->calls.items[event->depth];
	struct cost cost = cost_less(callee->total, call->before);

	if (!call->arc)
		thread->orphan = (struct arc){ .callee = event->function, .cost = cost };
	else if (!callee->active)
		cost_add(&graph->arcs.items[call->arc - 1].cost, cost);
}

static bool take_event(struct call_graph *graph, struct tally_thread *owner,
		       const struct call_event *event, struct cost now)
{
	struct graph_thread *thread = &graph->threads.items[owner->index];
	struct cost used = cost_less(now, owner->reached), before;
	struct tally *tally;

	if (thread->block && (used.cycles || used.time))
		cost_add(&graph->blocks.items[thread->block - 1].cost,
			 (struct cost){ 0, used.cycles, used.time });
	if (used.instructions)
		thread->block = 0;
	tally = tallies_take_event(&graph->tallies, owner, event, now, &before);
	if (!tally)
		return false;
	if (call_event_enters(event))
		return open_call(graph, thread, event, before);
	if (call_event_leaves(event)) {
		close_call(graph, thread, event, tally);
	} else if (event->kind == CALL_BLOCK) {
		if (!array_extend_to(&graph->blocks, event->function + 1))
			return false;
		graph->blocks.items[event->function].function = event->running;
		thread->block = event->function + 1;
	}
	return true;
}

static int listen_to_calls(void *listener, const struct call_batch *batch, struct cst_error **error)
{
	struct call_graph *graph = listener;
	struct tally_thread *owner = tallies_thread(&graph->tallies, batch->thread);

	if (!owner || !array_extend_to(&graph->threads, owner->index + 1))
		return error_no_memory(error);
	for (size_t i = 0; i < batch->count; i++)
		if (!take_event(graph, owner, &batch->events[i], call_batch_cost(batch, i)))
			return error_no_memory(error);
	return 0;
}

int call_graph_init(struct call_graph *graph, struct catalog *catalog, struct cst_error **error)
{
	struct call_stacks_options options = { catalog, listen_to_calls, graph, BLOCKS_IF_TIMED };

	*graph = (struct call_graph){ 0 };
	if (line_table_init(&graph->table, error) < 0)
		return -1;
	graph->table.is_by_function = true;
	graph->stacks = call_stacks_new(&options, error);
	graph->counts = counts_new(catalog, false, error);
	return graph->stacks && graph->counts ? 0 : -1;
}

void call_graph_release(struct call_graph *graph)
{
	array_for_each(thread, &graph->threads)
		array_free(&thread->calls);
	array_free(&graph->threads);
	array_free(&graph->blocks);
	array_free(&graph->self);
	array_free(&graph->arcs);
	hash_map_free(&graph->arcs_by_line);
	hash_map_free(&graph->arcs_by_block);
	tallies_release(&graph->tallies);
	line_table_release(&graph->table);
	counts_free(graph->counts);
	call_stacks_free(graph->stacks);
}

int call_graph_feed(void *consumer, const struct cst_record *records, size_t count,
		    struct cst_error **error)
{
	struct call_graph *graph = consumer;

	if (call_stacks_feed(graph->stacks, records, count, error) < 0)
		return -1;
	return counts_feed(graph->counts, records, count, error);
}

static bool charge_line(struct call_graph *graph, ssize_t line, struct cost cost)
{
	if (line < 0 || !array_extend_to(&graph->self, line + 1))
		return false;
	cost_add(&graph->self.items[line], cost);
	return true;
}

/* Only a function with bounds is sure to be the one that ran its code. */
static bool charge_block(struct call_graph *graph, uint32_t function, const struct cst_block *block,
			 struct cost cost)
{
	const struct functions *functions = call_stacks_functions(graph->stacks);
	struct line_piece pieces[MAX_LINE_PIECES];
	uint32_t left = block->instruction_count;
	int count = 0;

	if (functions->all.items[function].kind == FUNCTION_BOUNDED)
		count = line_table_split(&graph->table, functions, function, block, pieces);
	for (int i = 0; i < count; left -= pieces[i++].instruction_count)
		if (!charge_line(graph, pieces[i].line,
				 cost_take_share(&cost, pieces[i].instruction_count, left)))
			return false;
	return count >= 0;
}

int call_graph_end_capture(struct call_graph *graph, const struct cst_decoder *decoder,
			   struct cst_error **error)
{
	if (call_stacks_end_capture(graph->stacks, error) < 0 ||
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
	const struct catalog *catalog = call_stacks_functions(graph->stacks)->catalog;
	const struct cst_image *image = catalog->images.items[range->image].image;
	uint64_t size;
	const uint8_t *bytes = image_bytes(image, &size);
	struct cst_block block = { .offset = range->offset,
				   .size = range->size,
				   .instruction_count = range->instruction_count,
				   .isa = range->isa };
	uint32_t function;

	if (!image_debug_file(image) || range->offset + range->size > size)
		return true;
	block.code = bytes + range->offset;
	function = call_stacks_region(graph->stacks, image, range->offset);
	return function && charge_block(graph, function, &block,
					(struct cost){ .instructions = range->runs *
								       range->instruction_count });
}

/* What no line has taken of a function's own cost goes to its start. */
static bool charge_remainders(struct call_graph *graph)
{
	const struct functions *functions = call_stacks_functions(graph->stacks);
	cleanup_free struct cost *left = calloc(functions->all.count, sizeof(*left));

	if (!left)
		return false;
	array_for_each(tally, &graph->tallies.all)
		cost_add(&left[tally->group], tally->self);
	for (size_t i = 0; i < graph->self.count; i++) {
		struct cost *rest = &left[graph->table.lines.items[i].function];
		struct cost taken = graph->self.items[i];

		*rest = cost_less(*rest, (struct cost){ MIN(taken.instructions, rest->instructions),
							MIN(taken.cycles, rest->cycles),
							MIN(taken.time, rest->time) });
	}
	for (size_t i = NO_FUNCTION + 1; i < functions->all.count; i++)
		if (!charge_line(graph,
				 line_table_find(&graph->table, functions, i,
						 functions->all.items[i].offset),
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
