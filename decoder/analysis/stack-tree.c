/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/analysis/stack-tree.h"

/* A stack's outer callers can turn up late, so it grows a tree of its own until it is new. */
struct tree_thread {
	struct node_set own;
	ARRAY(uint32_t) roots; /* the nodes that were the root in turn, before the present one */
	ARRAY(uint32_t) path; /* the node of each frame */
	uint32_t root;
	uint32_t last; /* twice the node that was left last, or one more if it was entered */
	uint64_t reached;
};

static uint32_t add_node(struct node_set *set, uint32_t parent, uint32_t function)
{
	if (!array_extend_to(&set->nodes, 1) ||
	    !array_append(&set->nodes,
			  (struct stack_node){ .parent = parent, .function = function }))
		return 0;
	return set->nodes.count - 1;
}

uint32_t node_set_child(struct node_set *set, uint32_t parent, uint32_t function)
{
	struct hash_entry *entry = hash_map_put(&set->children, parent, function);

	if (entry && !entry->number)
		entry->number = add_node(set, parent, function);
	return entry ? entry->number : 0;
}

void node_set_release(struct node_set *set)
{
	array_free(&set->nodes);
	hash_map_free(&set->children);
}

static uint32_t whole_child(struct stack_tree *tree, uint32_t parent, uint32_t function)
{
	uint32_t node = node_set_child(&tree->whole, parent, function);

	if (!node || !array_extend_to(&tree->depths, node + 1))
		return 0;
	tree->depths.items[node] = tree->depths.items[parent] + 1;
	return node;
}

/* As whole_child(), within the limits. @top is the thread's node. */
static uint32_t place_child(struct stack_tree *tree, uint32_t top, uint32_t parent,
			    uint32_t function)
{
	if (!parent)
		return 0;
	if (tree->whole.nodes.count >= MAX_TREE_NODES &&
	    !hash_map_find(&tree->whole.children, parent, function)) {
		parent = whole_child(tree, top, OMITTED_FRAMES);
		tree->has_omissions = true;
	} else if (tree->depths.items[parent] > MAX_TREE_DEPTH) {
		while (tree->depths.items[parent] > MAX_TREE_DEPTH + 1)
			parent = tree->whole.nodes.items[parent].parent;
		if (tree->whole.nodes.items[parent].function != OMITTED_FRAMES)
			parent = whole_child(tree, tree->whole.nodes.items[parent].parent,
					     OMITTED_FRAMES);
		tree->has_omissions = true;
	}
	return parent ? whole_child(tree, parent, function) : 0;
}

static void clear_thread(struct tree_thread *thread)
{
	node_set_release(&thread->own);
	array_free(&thread->roots);
	thread->root = thread->last = 0;
}

static bool merge_thread(struct stack_tree *tree, size_t index)
{
	struct tree_thread *thread = &tree->threads.items[index];
	const struct stack_node *nodes = thread->own.nodes.items;
	size_t count = thread->own.nodes.count;
	cleanup_free uint32_t *places = count ? calloc(count, sizeof(*places)) : NULL;
	uint32_t top;

	if (!places)
		return !count;
	top = places[thread->root] = whole_child(tree, 0, index);
	for (size_t i = thread->roots.count; i--;) {
		uint32_t node = thread->roots.items[i];

		places[node] =
			place_child(tree, top, places[nodes[node].parent], nodes[node].function);
	}
	for (size_t i = 1; i < count; i++) {
		if (!places[i])
			places[i] =
				place_child(tree, top, places[nodes[i].parent], nodes[i].function);
		if (!places[i])
			return false;
		tree->whole.nodes.items[places[i]].self += nodes[i].self;
	}
	tree->waiting_nodes -= MIN(count, tree->waiting_nodes);
	clear_thread(thread);
	return true;
}

/* The root becomes @function, under a new root. Gives the old one. */
static uint32_t add_caller(struct tree_thread *thread, uint32_t function)
{
	uint32_t old = thread->root, root = add_node(&thread->own, 0, CST_NO_FUNCTION);

	if (!root || !array_append(&thread->roots, old))
		return 0;
	thread->own.nodes.items[old].parent = thread->root = root;
	thread->own.nodes.items[old].function = function;
	return old;
}

static uint32_t add_callee(struct stack_tree *tree, struct tree_thread *thread, uint32_t parent,
			   uint32_t function)
{
	if (tree->waiting_nodes++ >= MAX_TREE_NODES) {
		tree->waiting_nodes--;
		tree->has_omissions = true;
		parent = node_set_child(&thread->own, thread->root, OMITTED_FRAMES);
	}
	return parent ? node_set_child(&thread->own, parent, function) : 0;
}

static bool enter(struct stack_tree *tree, size_t index, const struct cst_call_event *event)
{
	struct tree_thread *thread = &tree->threads.items[index];
	const struct hash_entry *known;
	uint32_t parent, node;

	if (cst_call_event_starts_stack(event) && !merge_thread(tree, index))
		return false;
	if (!thread->root)
		thread->root = add_node(&thread->own, 0, CST_NO_FUNCTION);
	if (!thread->root || !array_extend_to(&thread->path, event->depth + 1))
		return false;
	parent = event->depth ? thread->path.items[event->depth - 1] : thread->root;
	if (event->kind == CST_CALL_CALLER && thread->roots.count < MAX_TREE_NODES)
		node = add_caller(thread, event->function);
	else if ((known = hash_map_find(&thread->own.children, parent, event->function)))
		node = known->number;
	else
		node = add_callee(tree, thread, parent, event->function);
	thread->path.items[event->depth] = node;
	thread->own.nodes.items[thread->last / 2].next[thread->last % 2] = node;
	thread->last = 2 * node + 1;
	return node;
}

/*
 * Takes returns, and calls that come in the order that they came in last time, from event @i on.
 * Gives the index of the first event that needs more.
 */
static size_t take_expected_events(struct tree_thread *thread, const struct cst_call_batch *batch,
				   size_t i, enum cost_kind weight)
{
	struct stack_node *nodes = thread->own.nodes.items;
	uint32_t *path = thread->path.items, last = thread->last;
	uint64_t reached = thread->reached;

	for (; i < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		uint32_t enters = event->kind, depth = event->depth, running, node;
		uint64_t now = weight == COST_INSTRUCTIONS
				       ? batch->offset.instructions + event->instructions
				       : cost_of(cst_call_batch_cost(batch, i), weight);

		if (UNLIKELY(enters > CST_CALL_ENTER || !depth || depth >= thread->path.count))
			break;
		running = path[depth - enters];
		node = enters ? nodes[last / 2].next[last % 2] : running;
		if (UNLIKELY(enters && (nodes[node].function != event->function ||
					nodes[node].parent != running)))
			break;
		nodes[running].self += now - reached;
		reached = now;
		path[depth] = node;
		last = 2 * node + enters;
	}
	thread->reached = reached;
	thread->last = last;
	return i;
}

int stack_tree_listen(void *listener, const struct cst_call_batch *batch, struct cst_error **error)
{
	struct stack_tree *tree = listener;
	struct tree_thread *thread;

	if (!array_extend_to(&tree->threads, batch->thread->index + 1))
		return error_no_memory(error);
	thread = &tree->threads.items[batch->thread->index];
	for (size_t i = 0;
	     (i = take_expected_events(thread, batch, i, tree->weight)) < batch->count; i++) {
		const struct cst_call_event *event = &batch->events[i];
		uint64_t now = cost_of(cst_call_batch_cost(batch, i), tree->weight);
		size_t frames = event->depth + cst_call_event_leaves(event);

		if (frames)
			thread->own.nodes.items[thread->path.items[frames - 1]].self +=
				now - thread->reached;
		thread->reached = now;
		if (cst_call_event_enters(event) && !enter(tree, batch->thread->index, event))
			return error_no_memory(error);
	}
	return 0;
}

int stack_tree_finish(struct stack_tree *tree, struct cst_error **error)
{
	for (size_t i = 0; i < tree->threads.count; i++)
		if (!merge_thread(tree, i))
			return error_no_memory(error);
	hash_map_free(&tree->whole.children);
	return 0;
}

void stack_tree_release(struct stack_tree *tree)
{
	array_for_each(thread, &tree->threads) {
		clear_thread(thread);
		array_free(&thread->path);
	}
	array_free(&tree->threads);
	array_free(&tree->depths);
	node_set_release(&tree->whole);
}
