/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/device-tree.h"

#include <inttypes.h>
#include <libfdt.h>

#include "common/util/text.h"
#include "daemon/hw/topology-build.h"

/* libfdt scans the whole tree to find a parent or a phandle, so the nodes are indexed once. */
struct tree_node {
	int offset;
	const struct tree_node *parent;
	struct device *device; /* the one that it is, or is part of */
	int cpu; /* for a CPU's node, its place among them; else -1 */
};

struct handle {
	uint32_t phandle;
	const struct tree_node *node;
};

struct device_tree {
	const void *blob;
	ARRAY(struct tree_node) nodes;
	ARRAY(struct handle) handles;
	struct topology *topology;
};

/* The first entry that is part of a compatible string decides. */
static const struct binding {
	const char *part;
	enum device_kind kind;
} bindings[] = {
	{ "arm,coresight-etm", DEVICE_ETM },
	{ "arm,embedded-trace-extension", DEVICE_ETE },
	{ "arm,trace-buffer-extension", DEVICE_TRBE },
	{ "arm,coresight-stm", DEVICE_STM },
	{ "coresight-funnel", DEVICE_FUNNEL },
	{ "coresight-dynamic-funnel", DEVICE_FUNNEL },
	{ "coresight-static-funnel", DEVICE_FUNNEL },
	{ "coresight-replicator", DEVICE_REPLICATOR },
	{ "coresight-dynamic-replicator", DEVICE_REPLICATOR },
	{ "coresight-static-replicator", DEVICE_REPLICATOR },
	{ "arm,coresight-tmc", DEVICE_ETR }, /* until settle_kind() knows better */
	{ "arm,coresight-etb10", DEVICE_ETB },
	{ "arm,coresight-tpiu", DEVICE_TPIU },
	{ ",coresight-", DEVICE_OTHER },
};

static const char *name_of(const struct device_tree *tree, const struct tree_node *node)
{
	return fdt_get_name(tree->blob, node->offset, NULL) ?: "";
}

static bool mentions(const struct device_tree *tree, const struct tree_node *node,
		     const char *property, const char *part)
{
	int length;
	const void *value = fdt_getprop(tree->blob, node->offset, property, &length);

	return value && memmem(value, length, part, strlen(part));
}

static bool has(const struct device_tree *tree, const struct tree_node *node, const char *property)
{
	return fdt_getprop(tree->blob, node->offset, property, NULL);
}

static int compare_handles(const void *left, const void *right)
{
	return COMPARE(((const struct handle *)left)->phandle,
		       ((const struct handle *)right)->phandle);
}

static const struct tree_node *follow(const struct device_tree *tree, const struct tree_node *node,
				      const char *property)
{
	int length;
	const fdt32_t *value = fdt_getprop(tree->blob, node->offset, property, &length);
	const struct handle *found;

	if (!value || length < (int)sizeof(*value) || tree->handles.count == 0)
		return NULL;
	found = bsearch(&(struct handle){ fdt32_ld(value), NULL }, tree->handles.items,
			tree->handles.count, sizeof(*found), compare_handles);
	return found ? found->node : NULL;
}

static int index_nodes(struct device_tree *tree, struct cst_error **error)
{
	const struct tree_node *ancestors[DEVICE_TREE_DEPTH_LIMIT] = { 0 };
	size_t count = 0;
	int depth = 0, cpu_count = 0;

	for (int offset = 0; offset >= 0; offset = fdt_next_node(tree->blob, offset, NULL))
		count++;
	if (!array_reserve(&tree->nodes, count) || !array_reserve(&tree->handles, count))
		return error_no_memory(error);
	for (int offset = 0; offset >= 0 && depth >= 0;
	     offset = fdt_next_node(tree->blob, offset, &depth)) {
		struct tree_node *node = &tree->nodes.items[tree->nodes.count++];
		uint32_t phandle = fdt_get_phandle(tree->blob, offset);

		if (depth >= DEVICE_TREE_DEPTH_LIMIT)
			return error_set(error, CST_ERROR_LIMIT,
					 "nodes are nested more than %d deep",
					 DEVICE_TREE_DEPTH_LIMIT);
		*node = (struct tree_node){ offset, depth ? ancestors[depth - 1] : NULL, NULL, -1 };
		ancestors[depth] = node;
		if (depth == 2 && mentions(tree, node, "device_type", "cpu"))
			node->cpu = cpu_count++;
		if (phandle)
			tree->handles.items[tree->handles.count++] =
				(struct handle){ phandle, node };
	}
	array_sort(&tree->handles, compare_handles);
	return 0;
}

static uint64_t take_cells(const fdt32_t **cells, int count)
{
	uint64_t value = 0;

	while (count-- > 0)
		value = value << 32 | fdt32_ld((*cells)++);
	return value;
}

/* From an address on @bus to one on the bus above it. */
static uint64_t translate(const struct device_tree *tree, const struct tree_node *bus,
			  uint64_t address)
{
	int inner = fdt_address_cells(tree->blob, bus->offset);
	int outer = fdt_address_cells(tree->blob, bus->parent->offset);
	int extent = fdt_size_cells(tree->blob, bus->offset), length;
	const fdt32_t *cells = fdt_getprop(tree->blob, bus->offset, "ranges", &length);

	if (!cells || inner <= 0 || outer <= 0 || extent < 0)
		return ADDRESS_UNKNOWN;
	for (int left = length / 4 / (inner + outer + extent); left > 0; left--) {
		uint64_t from = take_cells(&cells, inner), to = take_cells(&cells, outer);

		if (address - from < take_cells(&cells, extent))
			return address - from + to;
	}
	return length == 0 ? address : ADDRESS_UNKNOWN;
}

static uint64_t address_of(const struct device_tree *tree, const struct tree_node *node)
{
	int count = fdt_address_cells(tree->blob, node->parent->offset), length;
	const fdt32_t *cells = fdt_getprop(tree->blob, node->offset, "reg", &length);
	uint64_t address;

	if (!cells || count <= 0 || length < count * 4)
		return ADDRESS_UNKNOWN;
	address = take_cells(&cells, count);
	for (node = node->parent; node->parent && address != ADDRESS_UNKNOWN; node = node->parent)
		address = translate(tree, node, address);
	return address;
}

static char *path_of(const struct device_tree *tree, const struct tree_node *node)
{
	cleanup_free char *above = node->parent->parent ? path_of(tree, node->parent) : strdup("");

	return above ? text_format("%s/%.255s", above, name_of(tree, node)) : NULL;
}

static const struct binding *binding_of(const struct device_tree *tree,
					const struct tree_node *node)
{
	/* The debug module moves no trace, and is not on the kernel's CoreSight bus. */
	if ((has(tree, node, "status") && !mentions(tree, node, "status", "ok")) ||
	    mentions(tree, node, "compatible", "coresight-cpu-debug"))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(bindings); i++)
		if (mentions(tree, node, "compatible", bindings[i].part))
			return &bindings[i];
	return NULL;
}

static struct device *add(struct device_tree *tree, const struct tree_node *node, const char *name,
			  enum device_kind kind, struct cst_error **error)
{
	struct device *device = topology_add(tree->topology, name, error);

	if (!device)
		return NULL;
	device->kind = kind;
	device->node = path_of(tree, node);
	if (device->node)
		return device;
	error_no_memory(error);
	return NULL;
}

/* Named as kernels before 5.3 name it, since later names depend on the order of probing. */
static int add_device(struct device_tree *tree, struct tree_node *node, enum device_kind kind,
		      struct cst_error **error)
{
	const struct tree_node *cpu = follow(tree, node, "cpu");
	const char *base = name_of(tree, node);
	uint64_t address = address_of(tree, node);
	char name[NAME_MAX + 1];

	if (address == ADDRESS_UNKNOWN)
		snprintf(name, sizeof(name), "%s", base);
	else
		snprintf(name, sizeof(name), "%" PRIx64 ".%.*s", address, (int)strcspn(base, "@"),
			 base);
	node->device = add(tree, node, name, kind, error);
	if (!node->device)
		return -1;
	node->device->address = address;
	node->device->cpu = cpu ? cpu->cpu : -1;
	return 0;
}

/* One node stands for the TRBE of every CPU. */
static int add_trace_buffers(struct device_tree *tree, const struct tree_node *node,
			     struct cst_error **error)
{
	for (size_t i = 0, count = tree->topology->devices.count; i < count; i++) {
		const struct device *unit = tree->topology->devices.items[i];
		struct device *buffer;
		char name[32];

		if (unit->kind != DEVICE_ETE || unit->cpu < 0)
			continue;
		snprintf(name, sizeof(name), "trbe%d", unit->cpu);
		buffer = add(tree, node, name, DEVICE_TRBE, error);
		if (!buffer)
			return -1;
		buffer->cpu = unit->cpu;
	}
	return 0;
}

static int add_devices(struct device_tree *tree, struct cst_error **error)
{
	const struct tree_node *trace_buffer = NULL;

	array_for_each(node, &tree->nodes) {
		const struct binding *binding = node->parent ? binding_of(tree, node) : NULL;

		if (!binding)
			node->device = node->parent ? node->parent->device : NULL;
		else if (binding->kind == DEVICE_TRBE)
			trace_buffer = node;
		else if (add_device(tree, node, binding->kind, error) < 0)
			return -1;
	}
	return trace_buffer ? add_trace_buffers(tree, trace_buffer, error) : 0;
}

static bool is_input(const struct device_tree *tree, const struct tree_node *endpoint)
{
	for (const struct tree_node *node = endpoint; node && node->device; node = node->parent)
		if (strcmp(name_of(tree, node), "in-ports") == 0)
			return true;
	return has(tree, endpoint, "slave-mode");
}

static int connect_endpoints(struct device_tree *tree, struct cst_error **error)
{
	array_for_each(node, &tree->nodes) {
		const struct tree_node *remote = follow(tree, node, "remote-endpoint");

		if (node->device && remote && !is_input(tree, node) &&
		    device_connect(node->device, remote->device, error) < 0)
			return -1;
	}
	return 0;
}

/* One binding covers ETMv3 and PTM, and one every TMC. Only registers tell them apart for sure. */
static void settle_kind(struct device *device)
{
	const char *name = basename(device->node);

	if (device->kind == DEVICE_ETM && strstr(name, "ptm"))
		device->kind = DEVICE_PTM;
	if (device->kind != DEVICE_ETR || strstr(name, "etr"))
		return;
	if (strstr(name, "etb"))
		device->kind = DEVICE_ETB;
	if (strstr(name, "etf"))
		device->kind = DEVICE_ETF;
	/* An ETR's output can only be a helper, such as a CATU. */
	array_for_each(output, &device->outputs)
		if ((*output)->kind != DEVICE_OTHER)
			device->kind = DEVICE_ETF;
}

static int fill(struct device_tree *tree, struct cst_error **error)
{
	if (index_nodes(tree, error) < 0 || add_devices(tree, error) < 0 ||
	    connect_endpoints(tree, error) < 0)
		return -1;
	array_for_each(device, &tree->topology->devices)
		settle_kind(*device);
	return topology_finish(tree->topology, error);
}

struct topology *device_tree_parse(const void *blob, struct cst_error **error)
{
	CLEANUP(topology_free) struct topology *topology = topology_new(error);
	struct device_tree tree = { .blob = blob, .topology = topology };
	int status = topology ? fill(&tree, error) : -1;

	array_free(&tree.nodes);
	array_free(&tree.handles);
	return status < 0 ? NULL : TAKE(topology);
}
