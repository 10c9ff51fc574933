/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One thread's cache of blocks, each linked to its successors. A node knows its offset in an image
 * and not its address, and links stay within one region. So processes share the nodes of a library
 * wherever each has it, and a context switch discards nothing.
 */
#pragma once

#include <cstrace/stream.h>

#include "decoder/flow/block-table.h"
#include "decoder/flow/mapping-cache.h"
#include "decoder/flow/node-index.h"
#include "decoder/flow/path-cache.h"
#include "decoder/flow/scan.h"

struct node {
	struct cst_record range; /* less its source and CST_RANGE_TAKEN; its address is an offset */
	node_link next[2]; /* by atom */
	uint32_t region;
	uint16_t size;
	uint8_t isa; /* as the trace names it, so A32 can stand for A64 */
	uint8_t end : 7; /* enum block_end */
	uint8_t switches_isa : 1;
};

struct graph {
	ARRAY(struct node) nodes;
	struct node_index index;
	struct mapping_cache mappings;
	struct path *paths; /* NULL until a follower takes paths */
	size_t max_nodes;
	uint64_t epoch; /* changes when links end their life */
	struct block_table *blocks;
	cst_memory_reader *read_memory;
	void *memory_context;
};

/* @graph starts zeroed, and is to be freed even if this fails. */
int graph_init(struct graph *graph, struct block_table *blocks, struct cst_error **error);
void graph_free(struct graph *graph);

/* False when memory runs out. */
bool graph_add_paths(struct graph *graph);

/* Clearing it, which keeps memory bounded, ends the life of every link and view number. */
bool graph_is_full(const struct graph *graph);
void graph_clear(struct graph *graph);
/* Drops the nodes that any byte of a callback's memory from @first to @last decided. */
void graph_forget(struct graph *graph, uint64_t first, uint64_t last);

/* These two build the node if need be, which moves the others. They give LINK_NONE on failure. */
node_link graph_find(struct graph *graph, uint32_t view, uint64_t address, uint8_t isa,
		     struct cst_error **error);
/* Links @atom of @from to the node @distance bytes on. LINK_NONE too if that is in another region.
 */
node_link graph_link(struct graph *graph, node_link from, bool atom, int32_t distance, uint8_t isa,
		     struct cst_error **error);

/* For the index: of a region, in an instruction set. */
static inline uint32_t graph_key(uint32_t number, uint8_t isa)
{
	return 4 * (number + 1) + isa;
}

static inline struct node *graph_node(const struct graph *graph, node_link link)
{
	return (struct node *)((char *)graph->nodes.items + (link & ~LINK_IS_SLOW));
}

static inline const struct region *graph_region(const struct graph *graph, const struct node *node)
{
	return &graph->mappings.regions.items[node->region];
}
