/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A depth-first walk follows the flow. A step to an instruction that is still on the walk's path
 * closes a loop with that instruction as its head. Addresses cannot tell this: compilers enter a
 * loop in its middle, and branch backwards to code that is in no loop.
 */
#include "decoder/analysis/loops.h"

#include <stdlib.h>

enum step { UNSEEN, NEXT_TO_DO, TARGET_TO_DO, CASES_TO_DO, DONE };

struct loop_node {
	uint64_t arrivals; /* from the instruction before it, and by direct branches */
	uint64_t repeats; /* those of them that close a loop */
	size_t last_latch; /* the last instruction that does so */
	size_t parent;
	enum step step;
};

struct loop_walk {
	struct annotated_instruction *all;
	struct loop_node *nodes;
	size_t count;
	size_t next_case; /* all before it that an indirect jump can reach have been seen */
};

static uint64_t falls_through(const struct loop_walk *walk, size_t at)
{
	const struct annotated_instruction *each = &walk->all[at];

	if (at + 1 == walk->count)
		return 0;
	return MIN(each->branch.flags & CST_RANGE_CALL ? each->runs : each->runs - each->taken,
		   walk->all[at + 1].runs);
}

static uint64_t branches(const struct loop_walk *walk, size_t at)
{
	return walk->all[at].target == NO_TARGET ? 0 : walk->all[at].taken;
}

/* Gives where the walk then stands. */
static size_t follow(struct loop_walk *walk, size_t from, size_t to, uint64_t times)
{
	struct loop_node *node;

	if (!times)
		return from;
	node = &walk->nodes[to];
	if (node->step == UNSEEN) {
		node->step = NEXT_TO_DO;
		node->parent = from;
		return to;
	}
	if (node->step != DONE) {
		node->repeats += times;
		node->last_latch = MAX(node->last_latch, from);
	}
	return from;
}

/* The cases of a switch are the code that ran more often than anything else explains. */
static size_t find_case(struct loop_walk *walk, size_t from)
{
	const struct annotated_instruction *jump = &walk->all[from];

	if (!jump->taken || (jump->branch.flags & (CST_RANGE_INDIRECT | CST_RANGE_CALL |
						   CST_RANGE_RETURN)) != CST_RANGE_INDIRECT)
		return NO_TARGET;
	for (size_t *at = &walk->next_case; *at < walk->count; ++*at)
		if (walk->nodes[*at].step == UNSEEN &&
		    walk->all[*at].runs > walk->nodes[*at].arrivals)
			return *at;
	return NO_TARGET;
}

static void walk_from(struct loop_walk *walk, size_t root)
{
	for (size_t at = follow(walk, NO_TARGET, root, 1), to; at != NO_TARGET;) {
		struct loop_node *node = &walk->nodes[at];

		if (node->step == NEXT_TO_DO) {
			node->step = TARGET_TO_DO;
			at = follow(walk, at, at + 1, falls_through(walk, at));
		} else if (node->step == TARGET_TO_DO) {
			node->step = CASES_TO_DO;
			at = follow(walk, at, walk->all[at].target, branches(walk, at));
		} else if ((to = find_case(walk, at)) != NO_TARGET) {
			at = follow(walk, at, to, 1);
		} else {
			node->step = DONE;
			at = node->parent;
		}
	}
}

bool loops_find(struct annotation *annotation)
{
	size_t count = annotation->instructions.count;
	cleanup_free struct loop_node *nodes = calloc(count + 1, sizeof(*nodes));
	struct loop_walk walk = { annotation->instructions.items, nodes, count, 0 };
	struct annotated_instruction *all = walk.all;

	if (!nodes)
		return false;
	for (size_t i = 0; i < count; i++) {
		nodes[i + 1].arrivals += falls_through(&walk, i);
		if (branches(&walk, i))
			nodes[all[i].target].arrivals += all[i].taken;
	}
	for (size_t i = 0; i < count; i++)
		if (all[i].runs && nodes[i].step == UNSEEN)
			walk_from(&walk, i);
	for (size_t i = 0; i < count; i++) {
		if (!nodes[i].repeats)
			continue;
		all[nodes[i].last_latch].loop_trips = all[i].runs;
		/* The trace can begin within the loop. */
		all[nodes[i].last_latch].loop_entries =
			all[i].runs > nodes[i].repeats ? all[i].runs - nodes[i].repeats : 1;
	}
	return true;
}
