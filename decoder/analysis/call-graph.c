/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/call-graph.h"

/* Arcs are numbered from 1 here, and 0 is none. */
struct graph_thread {
	ARRAY(uint32_t) arcs; /* into each frame */
	uint32_t block; /* one more than the last that was announced */
	struct arc orphan; /* the last call to have no known caller */
};

static uint32_t find_arc(struct call_graph *graph, uint32_t caller, uint32_t callee, uint32_t site)
{
	const struct cst_stacks *stacks = graph->stacks;
	uint64_t offset = cst_stacks_function(stacks, caller)->offset;
	struct hash_entry *entry;
	ssize_t line;

	if (site != CST_NO_BLOCK) {
		const struct cst_block *block = cst_stacks_block(graph->stacks, site);

		offset = block->offset + block->size - block->last_size;
	}
	line = line_table_find(&graph->table, stacks, caller, offset);
	entry = line < 0 ? NULL : hash_map_put(&graph->arcs_by_line, line, callee);
	if (entry && !entry->number &&
	    array_append(&graph->arcs, (struct arc){ .line = line, .callee = callee }))
		entry->number = graph->arcs.count;
	return entry ? entry->number : 0;
}

static ALWAYS_INLINE uint32_t usual_arc(const struct call_graph *graph,
					const struct cst_call_event *event)
{
	const struct graph_block *block;

	if (event->site >= graph->blocks.count)
		return 0;
	block = &graph->blocks.items[event->site];
	return block->last_callee == event->function && block->last_caller == event->running
		       ? block->last_arc
		       : 0;
}

static uint32_t arc_of(struct call_graph *graph, const struct cst_call_event *event)
{
	struct graph_block *block = NULL;
	struct hash_entry *entry;

	if (event->site != CST_NO_BLOCK && array_extend_to(&graph->blocks, event->site + 1))
		block = &graph->blocks.items[event->site];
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
	arc = find_arc(graph, caller, orphan->callee, CST_NO_BLOCK);
	if (arc) {
		graph->arcs.items[arc - 1].calls++;
		cst_cost_add(&graph->arcs.items[arc - 1].cost, orphan->cost);
	}
	return arc;
}

static bool open_call(struct call_graph *graph, struct graph_thread *thread,
		      const struct cst_call_event *event)
{
	uint32_t arc = event->depth ? arc_of(graph, event) : 0;

	if ((event->depth && !arc) || !array_extend_to(&thread->arcs, event->depth + 1) ||
	    (event->kind == CST_CALL_CALLER &&
	     !adopt_orphan(graph, &thread->orphan, event->function)))
		return false;
	thread->arcs.items[event->depth] = arc;
	if (arc)
		graph->arcs.items[arc - 1].calls++;
	else
		thread->orphan = (struct arc){ .callee = event->function };
	return true;
}

static bool take_event(struct call_graph *graph, struct tally_thread *owner,
		       const struct cst_call_event *event, struct cst_cost now)
{
	struct graph_thread *thread = &graph->threads.items[owner->index];
	struct cst_cost change;
	uint32_t arc;

	if (!tallies_take_event(&graph->tallies, owner, event, now, &change) ||
	    (cst_call_event_enters(event) && !open_call(graph, thread, event)))
		return false;
	if (cst_call_event_enters(event) || cst_call_event_leaves(event)) {
		arc = thread->arcs.items[event->depth];
		cst_cost_add(arc ? &graph->arcs.items[arc - 1].cost : &thread->orphan.cost, change);
	}
	return true;
}

/* Gives the index of the first event from @i on that needs take_event(). */
static ALWAYS_INLINE size_t take_plain_events(struct call_graph *graph, struct tally_thread *owner,
					      struct cst_call_batch batch, size_t i, bool is_timed)
{
	const struct graph_thread *thread = &graph->threads.items[owner->index];
	struct tally_view view = tallies_view(&graph->tallies, owner);
	uint32_t *path = thread->arcs.items;
	struct arc *arcs = graph->arcs.items;

	if (!is_timed)
		batch.times = NULL;
	for (; i < batch.count; i++) {
		const struct cst_call_event *event = &batch.events[i];
		uint32_t enters = event->kind, depth = event->depth, arc;
		struct cst_cost change;

		if (is_timed && enters == CST_CALL_BLOCK)
			continue;
		if (UNLIKELY(depth >= thread->arcs.count))
			break;
		arc = enters ? usual_arc(graph, event) : path[depth];
		if (UNLIKELY(!arc ||
			     !tallies_take_plain_event(&view, event, cst_call_batch_cost(&batch, i),
						       is_timed, &change)))
			break;
		path[depth] = arc;
		arcs[arc - 1].calls += enters;
		cst_cost_add(&arcs[arc - 1].cost,
			     is_timed ? change
				      : (struct cst_cost){ .instructions = change.instructions });
	}
	owner->reached = view.reached;
	return i;
}

/* A block has the cycles and time from its own event to the next. */
static bool time_blocks(struct call_graph *graph, struct graph_thread *thread,
			const struct cst_call_batch *batch)
{
	struct cst_cost reached = batch->thread->cost;
	uint32_t block = thread->block;

	for (size_t i = 0; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		struct cst_cost now = cst_call_batch_cost(batch, i);

		if (block) {
			graph->blocks.items[block - 1].cost.cycles += now.cycles - reached.cycles;
			graph->blocks.items[block - 1].cost.time += now.time - reached.time;
		}
		reached = now;
		block = event->kind == CST_CALL_BLOCK ? event->function + 1 : 0;
		if (!array_extend_to(&graph->blocks, block))
			return false;
		if (block)
			graph->blocks.items[block - 1].function = event->running;
	}
	thread->block = block;
	return true;
}

static int listen_to_calls(void *listener, const struct cst_call_batch *batch,
			   struct cst_error **error)
{
	struct call_graph *graph = listener;
	struct tally_thread *owner = tallies_thread(&graph->tallies, batch->thread);

	if (!owner || !array_extend_to(&graph->threads, owner->index + 1))
		return error_no_memory(error);
	if (!batch->times)
		graph->threads.items[owner->index].block = 0;
	if (batch->times && cst_stacks_have_lines(graph->stacks) &&
	    !time_blocks(graph, &graph->threads.items[owner->index], batch))
		return error_no_memory(error);
	for (size_t i = 0; i < batch->count; i++) {
		i = call_batch_is_timed(batch) ? take_plain_events(graph, owner, *batch, i, true)
					       : take_plain_events(graph, owner, *batch, i, false);
		if (i < batch->count &&
		    !take_event(graph, owner, &batch->events[i], cst_call_batch_cost(batch, i)))
			return error_no_memory(error);
	}
	return 0;
}

int call_graph_init(struct call_graph *graph, struct cst_registry *registry,
		    struct cst_error **error)
{

	*graph = (struct call_graph){ 0 };
	if (line_table_init(&graph->table, error) < 0)
		return -1;
	graph->table.is_by_function = true;
	graph->stacks =
		stacks_new(registry, listen_to_calls, graph, CST_BLOCKS_FOR_LINE_TIMES, error);
	graph->counts = counts_new(registry, false, error);
	return graph->stacks && graph->counts ? 0 : -1;
}

void call_graph_release(struct call_graph *graph)
{
	array_for_each(thread, &graph->threads)
		array_free(&thread->arcs);
	array_free(&graph->threads);
	array_free(&graph->blocks);
	array_free(&graph->self);
	array_free(&graph->arcs);
	hash_map_free(&graph->arcs_by_line);
	hash_map_free(&graph->arcs_by_block);
	tallies_release(&graph->tallies);
	line_table_release(&graph->table);
	counts_free(graph->counts);
	cst_stacks_free(graph->stacks);
}

int call_graph_feed(void *consumer, const struct cst_record *records, size_t count,
		    struct cst_error **error)
{
	struct call_graph *graph = consumer;

	if (cst_stacks_feed(graph->stacks, records, count, error) < 0)
		return -1;
	/* The counts only serve to split functions into lines. */
	return cst_stacks_have_lines(graph->stacks)
		       ? counts_feed(graph->counts, records, count, error)
		       : 0;
}
