/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/graph.h"

#include "decoder/flow/table-memory.h"

enum {
	/* Just short of where the tables would double. */
	MAX_NODES = (1 << 19) - 1024,
	MAX_TARGETS = (1 << 18) - 1024,
	MAX_VIEWS_AND_REGIONS = 1 << 16,
	CALLBACK_READ_SIZE = 256,
	FIRST_NODES_SIZE = 256 << 10,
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
	if (!node_index_init(&graph->targets) || !node_index_init(&graph->starts) ||
	    !add_node(graph, &(struct node){ 0 }))
		return error_no_memory(error);
	return 0;
}

static void free_views_and_regions(struct graph *graph)
{
	array_free(&graph->views);
	array_free(&graph->regions);
	hash_map_free(&graph->view_numbers);
	hash_map_free(&graph->region_numbers);
}

void graph_free(struct graph *graph)
{
	free_views_and_regions(graph);
	table_memory_free(graph->nodes.items, graph->nodes.capacity * sizeof(struct node));
	node_index_free(&graph->targets);
	node_index_free(&graph->starts);
}

bool graph_is_full(const struct graph *graph)
{
	return graph->nodes.count > graph->max_nodes || graph->targets.count > MAX_TARGETS ||
	       graph->views.count + graph->regions.count > MAX_VIEWS_AND_REGIONS;
}

void graph_clear(struct graph *graph)
{
	free_views_and_regions(graph);
	graph->nodes.count = 1;
	graph->epoch++;
	node_index_clear(&graph->targets);
	node_index_clear(&graph->starts);
}

static void forget_link(const struct graph *graph, node_link *link, uint64_t first, uint64_t last)
{
	const struct node *node = graph_node(graph, *link);
	/* A node with no waypoint ended because of the word after it. */
	unsigned int extent = node->size + (*link & LINK_IS_SLOW ? 4 : 0);

	if (*link >= sizeof(*node) && node->range.address <= last &&
	    (node->range.address >= first || first - node->range.address < extent))
		*link = LINK_NONE;
}

static void forget_slots(const struct graph *graph, struct node_index *index, uint64_t first,
			 uint64_t last)
{
	for (uint32_t i = 0; i <= index->mask; i++)
		forget_link(graph, &index->slots[i].link, first, last);
}

void graph_forget(struct graph *graph, uint64_t first, uint64_t last)
{
	array_for_each(node, &graph->nodes) {
		forget_link(graph, &node->next[0], first, last);
		forget_link(graph, &node->next[1], first, last);
	}
	graph->epoch++;
	forget_slots(graph, &graph->targets, first, last);
	forget_slots(graph, &graph->starts, first, last);
}

/* Finds @item among @count @items, or else copies it in after them, where there must be room. */
static int32_t intern(struct hash_map *numbers, void *items, size_t *count, const void *item,
		      size_t size)
{
	uint64_t hash = hash_bytes(item, size);

	for (uint64_t probe = 0;; probe++) {
		struct hash_entry *entry = hash_map_put(numbers, hash, probe);

		if (!entry)
			return -1;
		if (!entry->number) {
			memcpy((char *)items + *count * size, item, size);
			entry->number = ++*count;
		}
		if (memcmp((char *)items + (entry->number - 1) * size, item, size) == 0)
			return entry->number - 1;
	}
}

#define INTERN(numbers, array, item)                                                               \
	(array_reserve(array, 1)                                                                   \
		 ? intern(numbers, (array)->items, &(array)->count, item, sizeof(*(item)))         \
		 : -1)

int32_t graph_add_view(struct graph *graph, const struct view *view, struct cst_error **error)
{
	int32_t number = INTERN(&graph->view_numbers, &graph->views, view);

	return number < 0 ? error_no_memory(error) : number;
}

static uint8_t spaces_of(const struct cst_core_state *core)
{
	static const uint8_t by_security_and_level[4][4] = {
		[CST_SECURE] = { SPACE_EL1_SECURE, SPACE_EL1_SECURE, SPACE_EL2_SECURE, SPACE_EL3 },
		[CST_NON_SECURE] = { SPACE_EL1_NON_SECURE, SPACE_EL1_NON_SECURE,
				     SPACE_EL2_NON_SECURE, SPACE_EL3 },
		[CST_ROOT] = { SPACE_ROOT, SPACE_ROOT, SPACE_ROOT, SPACE_ROOT },
		[CST_REALM] = { SPACE_EL1_REALM, SPACE_EL1_REALM, SPACE_EL2_REALM, SPACE_ROOT },
	};
	const uint8_t *by_level = by_security_and_level[core->security];

	if (core->level != CST_LEVEL_UNKNOWN)
		return by_level[core->level];
	return by_level[0] | by_level[2] | (core->security == CST_SECURE ? SPACE_EL3 : 0);
}

/* Where nothing is mapped, the region is empty. A callback's memory is one region. */
static int32_t region_at(struct graph *graph, const struct view *view, uint64_t address)
{
	struct region region;

	memset(&region, 0, sizeof(region));
	if (view->space) {
		address_space_find(view->space, address, spaces_of(&view->core), &region.mapping);
		region.view.core.is_64bit = view->core.is_64bit;
		region.view.waypoints = view->waypoints;
	} else {
		region.mapping.end = UINT64_MAX;
		memcpy(&region.view, view, sizeof(*view));
	}
	return INTERN(&graph->region_numbers, &graph->regions, &region);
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

static struct scan scan_region(const struct graph *graph, const struct region *region,
			       uint64_t address, uint8_t isa, uint8_t *buffer)
{
	const struct mapping *mapping = &region->mapping;
	uint64_t offset = mapping->offset + (address - mapping->start), size = 0;
	const uint8_t *code = buffer;
	struct scan scan;

	if (isa == CST_ISA_OTHER)
		return (struct scan){ .end = END_NO_CODE };
	if (mapping->image) {
		code = image_bytes(mapping->image, &size);
		size = offset < size ? MIN(size - offset, mapping->end - address) : 0;
		code = size ? code + offset : NULL;
	} else if (graph->read_memory) {
		size = ask_callback(graph, region, address, buffer);
	}
	if (isa == CST_ISA_A32 && region->view.core.is_64bit)
		isa = CST_ISA_A64;
	scan = scan_block(code, size, address, isa, region->view.waypoints);
	scan.block.image = mapping->image;
	scan.block.offset = offset;
	return scan;
}

static node_link build_node(struct graph *graph, uint32_t region, uint64_t address, uint8_t isa,
			    struct cst_error **error)
{
	uint8_t buffer[CALLBACK_READ_SIZE];
	struct scan scan = scan_region(graph, &graph->regions.items[region], address, isa, buffer);
	int32_t block = scan.block.size ? block_table_add(graph->blocks, &scan.block, error) : 0;
	node_link link = graph->nodes.count * sizeof(struct node) | (scan.end >= END_OPEN);
	struct node node = {
		.range = { CST_RECORD_RANGE, scan.block.flags, .block = block,
			   .instruction_count = scan.block.instruction_count, .address = address },
		.next = { LINK_NONE,
			  scan.block.flags & CST_RANGE_INDIRECT ? LINK_INDIRECT : LINK_NONE },
		.region = region,
		.size = scan.block.size,
		.isa = isa,
		.end = scan.end,
		.switches_isa = scan.switches_isa,
	};

	if (block >= 0 && add_node(graph, &node) &&
	    node_index_set(&graph->starts, graph_key(region, isa), address, link))
		return link;
	error_no_memory(error);
	return LINK_NONE;
}

static node_link find_in_region(struct graph *graph, uint32_t region, uint64_t address, uint8_t isa,
				struct cst_error **error)
{
	node_link link = node_index_find(&graph->starts, graph_key(region, isa), address);

	return link != LINK_NONE ? link : build_node(graph, region, address, isa, error);
}

node_link graph_find(struct graph *graph, uint32_t view, uint64_t address, uint8_t isa,
		     struct cst_error **error)
{
	node_link link = node_index_find(&graph->targets, graph_key(view, isa), address);
	uint64_t masked = address & address_mask(&graph->views.items[view].core);
	int32_t region;

	if (link != LINK_NONE)
		return link;
	region = region_at(graph, &graph->views.items[view], masked);
	if (region >= 0)
		link = find_in_region(graph, region, masked, isa, error);
	if (link != LINK_NONE &&
	    node_index_set(&graph->targets, graph_key(view, isa), address, link))
		return link;
	error_no_memory(error);
	return LINK_NONE;
}

node_link graph_find_next(struct graph *graph, uint32_t view, node_link from, bool atom,
			  uint64_t address, uint8_t isa, struct cst_error **error)
{
	const struct node *node = graph_node(graph, from);
	const struct mapping *mapping = &graph->regions.items[node->region].mapping;
	node_link link = node->next[atom];

	if (link != LINK_NONE)
		return link;
	if (address < mapping->start || address >= mapping->end)
		return graph_find(graph, view, address, isa, error);
	link = find_in_region(graph, node->region, address, isa, error);
	graph_node(graph, from)->next[atom] = link;
	return link;
}
