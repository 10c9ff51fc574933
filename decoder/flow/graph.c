/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/graph.h"

#include "common/util/cleanup.h"
#include "decoder/flow/table-memory.h"

enum {
	/* Just short of where the index would double. */
	MAX_NODES = (1 << 19) - 1024,
	MAX_VIEWS_AND_REGIONS = 1 << 16,
	CALLBACK_READ_SIZE = 256,
	FIRST_NODES_SIZE = 32 << 10,
};

static bool add_node(struct graph *graph, const struct node *node)
{
	if (graph->nodes.count == graph->nodes.capacity) {
		size_t size = graph->nodes.count * sizeof(*node),
		       larger = MAX(8 * size, FIRST_NODES_SIZE);
		struct node *items = table_memory_new(larger);

		if (!items)
			return false;
		if (size)
			memcpy(items, graph->nodes.items, size);
		table_memory_free(graph->nodes.items, size);
		graph->nodes.items = items;
		graph->nodes.capacity = larger / sizeof(*node);
	}
	graph->nodes.items[graph->nodes.count++] = *node;
	return true;
}

int graph_init(struct graph *graph, struct block_table *blocks, struct cst_error **error)
{
	graph->blocks = blocks;
	graph->max_nodes = MAX_NODES;
	/* The first node is never used, so that no offset looks like a special link. */
	if (!mapping_cache_init(&graph->mappings) || !node_index_init(&graph->index) ||
	    !add_node(graph, &(struct node){ 0 }))
		return error_no_memory(error);
	return 0;
}

bool graph_add_paths(struct graph *graph)
{
	return graph->paths || (graph->paths = table_memory_new(PATH_CACHE_SIZE));
}

static void drop_paths(struct graph *graph)
{
	table_memory_free(TAKE(graph->paths), PATH_CACHE_SIZE);
}

void graph_free(struct graph *graph)
{
	drop_paths(graph);
	mapping_cache_free(&graph->mappings);
	table_memory_free(graph->nodes.items, graph->nodes.capacity * sizeof(struct node));
	node_index_free(&graph->index);
}

bool graph_is_full(const struct graph *graph)
{
	return graph->nodes.count > graph->max_nodes ||
	       graph->mappings.views.count + graph->mappings.regions.count > MAX_VIEWS_AND_REGIONS;
}

void graph_clear(struct graph *graph)
{
	mapping_cache_clear(&graph->mappings);
	drop_paths(graph);
	graph->nodes.count = 1;
	graph->epoch++;
	node_index_clear(&graph->index);
}

static void forget_link(const struct graph *graph, node_link *link, uint64_t first, uint64_t last)
{
	const struct node *node;
	unsigned int extent;

	if (*link == LINK_NONE || *link == LINK_INDIRECT)
		return;
	node = graph_node(graph, *link);
	/* A node with no waypoint ended because of the word after it. */
	extent = node->size + (*link & LINK_IS_SLOW ? 4 : 0);
	if (node->range.address <= last &&
	    (node->range.address >= first || first - node->range.address < extent))
		*link = LINK_NONE;
}

void graph_forget(struct graph *graph, uint64_t first, uint64_t last)
{
	array_for_each(node, &graph->nodes) {
		forget_link(graph, &node->next[0], first, last);
		forget_link(graph, &node->next[1], first, last);
	}
	for (uint32_t i = 0; i <= graph->index.mask; i++)
		if (graph->index.slots[i].key)
			forget_link(graph, &graph->index.slots[i].link, first, last);
	graph->epoch++;
}

/* A short read must not hide an instruction that straddles its end. */
static size_t ask_callback(const struct graph *graph, const struct region *region, uint64_t address,
			   uint8_t *buffer)
{
	size_t size = 0, more;

	do {
		more = graph->read_memory(graph->memory_context, &region->view.core, address + size,
					  buffer + size, CALLBACK_READ_SIZE - size);
		size += MIN(more, CALLBACK_READ_SIZE - size);
	} while (more && size < 4);
	return size;
}

static struct block_scan scan_region(const struct graph *graph, const struct region *region,
				     uint64_t offset, uint8_t isa, uint8_t *buffer)
{
	const uint8_t *code = buffer;
	uint64_t size = 0;
	struct block_scan scan;

	if (isa == CST_ISA_OTHER || offset - region->offset >= region->size)
		return (struct block_scan){ .end = END_NO_CODE };
	if (region->image) {
		code = region->code + (offset - region->offset);
		size = region->size - (offset - region->offset);
	} else if (graph->read_memory) {
		size = ask_callback(graph, region, offset, buffer);
	}
	if (isa == CST_ISA_A32 && region->view.core.is_64bit)
		isa = CST_ISA_A64;
	scan = scan_block(code, size, offset + region->misalignment, isa, region->view.waypoints);
	scan.block.image = region->image;
	scan.block.offset = offset;
	return scan;
}

static node_link build_node(struct graph *graph, uint32_t region, uint64_t offset, uint8_t isa,
			    struct cst_error **error)
{
	uint8_t buffer[CALLBACK_READ_SIZE];
	struct block_scan scan =
		scan_region(graph, &graph->mappings.regions.items[region], offset, isa, buffer);
	int32_t block = scan.block.size ? block_table_add(graph->blocks, &scan.block, error) : 0;
	node_link link = graph->nodes.count * sizeof(struct node) | (scan.end >= END_OPEN);
	struct node node = {
		.range = { CST_RECORD_RANGE, scan.block.flags, .block = block,
			   .instruction_count = scan.block.instruction_count, .address = offset },
		.next = { LINK_NONE,
			  scan.block.flags & CST_RANGE_INDIRECT ? LINK_INDIRECT : LINK_NONE },
		.region = region,
		.size = scan.block.size,
		.isa = isa,
		.end = scan.end,
		.switches_isa = scan.switches_isa,
	};

	if (block >= 0 && add_node(graph, &node) &&
	    node_index_set(&graph->index, graph_key(region, isa), offset, link))
		return link;
	error_no_memory(error);
	return LINK_NONE;
}

static node_link find_in_region(struct graph *graph, uint32_t region, uint64_t offset, uint8_t isa,
				struct cst_error **error)
{
	node_link link = node_index_find(&graph->index, graph_key(region, isa), offset);

	return link != LINK_NONE ? link : build_node(graph, region, offset, isa, error);
}

node_link graph_find(struct graph *graph, uint32_t view, uint64_t address, uint8_t isa,
		     struct cst_error **error)
{
	const struct cached_mapping *cached = mapping_cache_find(&graph->mappings, view, address);

	if (!cached) {
		error_no_memory(error);
		return LINK_NONE;
	}
	/* One node stands for all of a region that has no code. */
	return find_in_region(
		graph, cached->region,
		graph->mappings.regions.items[cached->region].size ? address - cached->bias : 0,
		isa, error);
}

node_link graph_link(struct graph *graph, node_link from, bool atom, int32_t distance, uint8_t isa,
		     struct cst_error **error)
{
	const struct node *node = graph_node(graph, from);
	const struct region *region = graph_region(graph, node);
	uint64_t offset = node->range.address + distance;
	node_link link = node->next[atom];

	if (link != LINK_NONE || offset - region->offset >= region->size)
		return link;
	link = find_in_region(graph, node->region, offset, isa, error);
	graph_node(graph, from)->next[atom] = link;
	return link;
}
