/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One thread's cache of the blocks at their addresses, each linked to its successors. Links stay
 * within one mapping, so processes that share a mapping share its nodes, and a context switch
 * discards nothing.
 */
#pragma once

#include <cstrace/stream.h>

#include "common/hash-map.h"
#include "decoder/flow/block-table.h"
#include "decoder/flow/node-index.h"
#include "decoder/flow/scan.h"
#include "decoder/image/process-table.h"

struct node {
	struct cst_record range; /* less its source and CST_RANGE_TAKEN */
	node_link next[2]; /* by atom */
	uint32_t region;
	uint16_t size;
	uint8_t isa; /* as the trace names it, so A32 can stand for A64 */
	uint8_t end : 7; /* enum block_end */
	uint8_t switches_isa : 1;
};

/* The code that a core sees, and how it is traced. Unused members are zero. */
struct view {
	const struct address_space *space; /* NULL to ask the graph's callback */
	struct cst_core_state core;
	uint64_t waypoints;
};

/* A mapping, seen one way. */
struct region {
	struct mapping mapping;
	struct view view;
};

struct graph {
	ARRAY(struct node) nodes;
	struct node_index targets; /* by view: only what the trace has led to by address */
	struct node_index starts; /* by region: every node */
	ARRAY(struct view) views;
	ARRAY(struct region) regions;
	struct hash_map view_numbers, region_numbers;
	size_t max_nodes;
	uint64_t epoch; /* changes when links end their life */
	struct block_table *blocks;
	cst_memory_reader *read_memory;
	void *memory_context;
};

/* @graph starts zeroed, and is to be freed even if this fails. */
int graph_init(struct graph *graph, struct block_table *blocks, struct cst_error **error);
void graph_free(struct graph *graph);

/* Clearing it, which keeps memory bounded, ends the life of every link and view number. */
bool graph_is_full(const struct graph *graph);
void graph_clear(struct graph *graph);
/* Drops the nodes that any byte from @first to @last decided. */
void graph_forget(struct graph *graph, uint64_t first, uint64_t last);

/* Gives the number of @view, or -1. */
int32_t graph_add_view(struct graph *graph, const struct view *view, struct cst_error **error);

/* These two build the node if need be, which moves the others. They give LINK_NONE on failure. */
node_link graph_find(struct graph *graph, uint32_t view, uint64_t address, uint8_t isa,
		     struct cst_error **error);
/* Finds the node that comes after @from, at @address, and links it to @atom where it can. */
node_link graph_find_next(struct graph *graph, uint32_t view, node_link from, bool atom,
			  uint64_t address, uint8_t isa, struct cst_error **error);

/* For a node_index: of a view or a region, in an instruction set. */
static inline uint32_t graph_key(uint32_t number, uint8_t isa)
{
	return 4 * (number + 1) + isa;
}

static inline struct node *graph_node(const struct graph *graph, node_link link)
{
	return (struct node *)((char *)graph->nodes.items + (link & ~LINK_IS_SLOW));
}

static inline const struct cst_image *graph_image(const struct graph *graph,
						  const struct node *node)
{
	return graph->regions.items[node->region].mapping.image;
}

/* Outside AArch64 the top half of an address means nothing. */
static inline uint64_t address_mask(const struct cst_core_state *core)
{
	return core->is_64bit ? UINT64_MAX : UINT32_MAX;
}
