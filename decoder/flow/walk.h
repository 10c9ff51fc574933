/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of the follower share during one run. */
#pragma once

#include "decoder/flow/follower.h"

struct walk {
	struct follower *follower;
	struct flow_state *state;
	struct graph *graph;
	struct batch *batch;
	struct cst_error *error; /* once set, the run ends after the current element */
	int32_t view; /* in the graph */
	node_link link; /* the node at the pc, or LINK_NONE if that is yet to be found */
	unsigned int atoms_done; /* of the current element */
};

static inline bool walk_knows_pc(const struct walk *walk)
{
	return walk->state->pc_status >= PC_TRACED;
}

static inline uint64_t walk_pc(const struct walk *walk)
{
	return walk->state->pc & address_mask(&walk->state->core);
}

static inline bool walk_is_at(const struct walk *walk, uint64_t address)
{
	return !((walk->state->pc ^ address) & address_mask(&walk->state->core));
}

static inline void walk_set_pc(struct walk *walk, enum pc_status status, uint64_t pc, uint8_t isa)
{
	walk->state->pc_status = status;
	walk->state->pc = pc;
	walk->state->isa = isa;
	walk->link = LINK_NONE;
}

static inline void walk_leave_gap(struct walk *walk)
{
	walk->state->is_in_gap = false;
	walk->state->gap_reason = 0;
	walk->state->gap_image = NULL;
}

static inline void walk_set_time(struct walk *walk, uint64_t timestamp)
{
	walk->state->time = trace_clock_time(walk->follower->fragment.clock, timestamp);
	walk->state->time_quality = TIME_EXACT;
}

/* The same, and for the merge too: @timestamp holds from the end of the batch's records on. */
static inline void walk_mark_time(struct walk *walk, uint64_t timestamp)
{
	walk_set_time(walk, timestamp);
	if (walk->follower->marks_time && !batch_mark(walk->batch, timestamp))
		error_no_memory(&walk->error);
}

/* emit.c: records, unless the thread context is hidden. */
void emit_record(struct walk *walk, struct cst_record record);
void emit_event(struct walk *walk, enum cst_record_kind kind, const struct cst_event *event);
void emit_context(struct walk *walk);
/* Takes back the range that has just been emitted. */
void retract_range(struct walk *walk);
/* Also loses the pc and the return stack. */
void emit_gap(struct walk *walk, struct cst_gap gap);
/* Forgets the pc. An address that the trace gave and no range has shown is reported. */
void walk_abandon_pc(struct walk *walk);

/* context.c: the thread, the time and the code in view. */
void walk_choose_view(struct walk *walk);
void walk_update_thread(struct walk *walk);
/* This one and the next give false, having done nothing, if they must see further ahead. */
bool walk_trace_on(struct walk *walk, const struct element *element, const struct element *end,
		   bool is_last);
bool walk_context(struct walk *walk, const struct element *element, const struct element *end,
		  bool is_last);
void walk_timestamp(struct walk *walk, const struct element *element);

/* steps.c: moving through the code, with every check. */
void walk_atom(struct walk *walk, bool atom);
void walk_address(struct walk *walk, const struct element *element);
void walk_exception(struct walk *walk, const struct element *element);
void walk_to_source(struct walk *walk, const struct element *element);
void walk_q(struct walk *walk, const struct element *element);
/* Moves the pc from node @from, whose range has been emitted, to where @atom leads. */
void walk_leave_node(struct walk *walk, node_link from, bool atom);

/*
 * linked.c: the same moves for as long as each is one that the graph has made before. Returns the
 * first element that it has not finished.
 */
const struct element *walk_links(struct walk *walk, const struct element *element,
				 const struct element *end, size_t batch_limit);

/* Where flow goes from a node, unless by an indirect branch. */
struct successor {
	int32_t distance;
	uint8_t isa;
};

static inline struct successor node_successor(const struct graph *graph, const struct node *node,
					      bool atom)
{
	if (!atom || !(node->range.flags & CST_RANGE_BRANCH))
		return (struct successor){ node->size, node->isa };
	return (struct successor){ block_table_get(graph->blocks, node->range.block)->displacement,
				   node->isa ^ node->switches_isa };
}

/* What a call pushes on the return stack. */
static inline uint64_t node_return_entry(const struct node *node, uint64_t address)
{
	return (address + node->size) | node->isa;
}
