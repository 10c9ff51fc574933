/* SPDX-License-Identifier: Apache-2.0 */
/* What each line of each function cost, and each call from it: the content of a callgrind file. */
#pragma once

#include "decoder/analysis/counts.h"
#include "decoder/analysis/line-table.h"
#include "decoder/analysis/tallies.h"

struct arc {
	uint32_t line; /* in the caller */
	uint32_t callee;
	uint64_t calls;
	struct cst_cost cost; /* of the calls that were not inside another to the same function */
};

struct graph_block {
	struct cst_cost cost; /* its instructions are in the counts */
	uint32_t function;
	uint32_t last_arc, last_caller, last_callee;
};

struct call_graph {
	struct line_table table; /* by function */
	ARRAY(struct cst_cost) self; /* by line */
	ARRAY(struct arc) arcs;

	struct cst_stacks *stacks;
	struct counts *counts;
	struct tallies tallies;
	struct hash_map arcs_by_line;
	ARRAY(struct graph_thread) threads;
	ARRAY(struct graph_block) blocks; /* these two last for one capture */
	struct hash_map arcs_by_block;
};

/* @graph must not move. Release it even after a failure. */
int call_graph_init(struct call_graph *graph, struct cst_registry *registry,
		    struct cst_error **error);
void call_graph_release(struct call_graph *graph);

/* Start each capture on graph->stacks. */
int call_graph_feed(void *consumer, const struct cst_record *records, size_t count,
		    struct cst_error **error);
int call_graph_end_capture(struct call_graph *graph, const struct cst_decoder *decoder,
			   struct cst_error **error);
/* After the last capture. */
int call_graph_finish(struct call_graph *graph, struct cst_error **error);
