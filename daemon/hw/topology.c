/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/topology.h"

#include <strings.h>

#include "daemon/hw/topology-build.h"

struct topology *topology_new(struct cst_error **error)
{
	struct topology *topology = calloc(1, sizeof(*topology));

	if (topology)
		topology->root = -1;
	else
		error_no_memory(error);
	return topology;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	array_for_each(each, &topology->devices) {
		struct device *device = *each;

		free(device->name);
		free(device->node);
		free((char *)device->dir.path);
		array_free(&device->outputs);
		free(device);
	}
	array_free(&topology->devices);
	if (topology->root >= 0)
		close(topology->root);
	free(topology);
}

struct device *topology_add(struct topology *topology, const char *name, struct cst_error **error)
{
	cleanup_free struct device *device = calloc(1, sizeof(*device));
	cleanup_free char *copy = strdup(name);

	if (topology->devices.count >= DEVICE_LIMIT) {
		error_set(error, CST_ERROR_LIMIT, "more than %d CoreSight devices", DEVICE_LIMIT);
		return NULL;
	}
	if (!device || !copy || !array_append(&topology->devices, device)) {
		error_no_memory(error);
		return NULL;
	}
	device->name = TAKE(copy);
	device->number = topology->devices.count - 1;
	device->address = ADDRESS_UNKNOWN;
	device->cpu = -1;
	device->dir.root = topology->root;
	return TAKE(device);
}

int device_connect(struct device *from, struct device *to, struct cst_error **error)
{
	if (!to || device_feeds(from, to))
		return 0;
	if (from->outputs.count == OUTPUT_LIMIT)
		return error_set(error, CST_ERROR_LIMIT, "%s has more than %d outputs", from->name,
				 OUTPUT_LIMIT);
	return array_append(&from->outputs, to) ? 0 : error_no_memory(error);
}

static int compare_devices(const void *left, const void *right)
{
	const struct device *a = *(struct device *const *)left, *b = *(struct device *const *)right;

	if (device_is_trace_unit(a) != device_is_trace_unit(b))
		return device_is_trace_unit(a) ? -1 : 1;
	if (device_is_trace_unit(a) && a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return strverscmp(a->name, b->name);
}

int topology_finish(struct topology *topology, struct cst_error **error)
{
	array_for_each(sink, &topology->devices) {
		if ((*sink)->kind != DEVICE_TRBE)
			continue;
		array_for_each(unit, &topology->devices)
			if ((*unit)->kind == DEVICE_ETE && (*unit)->cpu == (*sink)->cpu &&
			    device_connect(*unit, *sink, error) < 0)
				return -1;
	}
	array_sort(&topology->devices, compare_devices);
	array_for_each(device, &topology->devices)
		array_sort(&(*device)->outputs, compare_devices);
	return 0;
}

struct device *topology_find(const struct topology *topology, const char *name)
{
	array_for_each(device, &topology->devices)
		if (strcmp((*device)->name, name) == 0)
			return *device;
	return NULL;
}

struct device *topology_find_node(const struct topology *topology, const char *node)
{
	array_for_each(device, &topology->devices)
		if ((*device)->node && strcmp((*device)->node, node) == 0)
			return *device;
	return NULL;
}

/* Breadth first, and never twice through a device, since a wrong tree can hold a loop. */
bool device_find_reachable(const struct device *from, device_list *found)
{
	bool is_found[DEVICE_LIMIT] = { 0 };

	is_found[from->number] = true;
	if (!array_append(found, from))
		return false;
	for (size_t i = 0; i < found->count; i++)
		array_for_each(next, &found->items[i]->outputs) {
			if (!is_found[(*next)->number] && !array_append(found, *next))
				return false;
			is_found[(*next)->number] = true;
		}
	return true;
}

bool device_feeds(const struct device *from, const struct device *to)
{
	array_for_each(output, &from->outputs)
		if (*output == to)
			return true;
	return false;
}

/* Each device is found after one that feeds it, so the path is there to pick out, from its end. */
bool device_find_path(const struct device *from, const struct device *to, device_list *path)
{
	size_t start;

	if (!device_find_reachable(from, path))
		return false;
	start = path->count;
	for (size_t i = path->count; i-- > 0;)
		if (start == path->count ? path->items[i] == to
					 : device_feeds(path->items[i], path->items[start]))
			path->items[--start] = path->items[i];
	path->count -= start;
	memmove(path->items, path->items + start, path->count * sizeof(*path->items));
	return true;
}

bool device_reaches(const struct device *from, const struct device *to)
{
	device_list path = { 0 };
	bool reaches = device_find_path(from, to, &path) && path.count > 0;

	array_free(&path);
	return reaches;
}

/* 20070000, 0x20070000, 20070000.etr or etr@20070000. */
static bool has_address(const struct device *device, const char *spelling)
{
	const char *at = strchr(spelling, '@'), *digits = at ? at + 1 : spelling;
	char *end;
	uint64_t address = strtoull(digits, &end, 16);

	return end > digits && (*end == '\0' || *end == '.') && address == device->address &&
	       address != ADDRESS_UNKNOWN;
}

static const char *without(const char *prefix, const char *text)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Before 5.3 a name is an address, and a user may still write etr0. */
static bool has_kind(const struct device *device, const char *spelling)
{
	const char *rest = without(device_kind_name(device->kind), spelling);

	return rest > spelling && (!*rest || (strcmp(rest, "0") == 0 && strchr(device->name, '.')));
}

bool device_is_called(const struct device *device, const char *spelling)
{
	/* perf writes a sink as @tmc_etr0, and a shell completes it as a path. */
	const char *name = without("@", basename(spelling));
	const char *bare = without("tmc-", without("tmc_", name));

	return strcasecmp(bare, without("tmc_", device->name)) == 0 || has_kind(device, bare) ||
	       (device->node && strcasecmp(name, basename(device->node)) == 0) ||
	       has_address(device, name);
}

const char *device_kind_name(enum device_kind kind)
{
	static const char *const names[] = {
		[DEVICE_OTHER] = "other",
		[DEVICE_ETM] = "etm",
		[DEVICE_ETE] = "ete",
		[DEVICE_PTM] = "ptm",
		[DEVICE_STM] = "stm",
		[DEVICE_FUNNEL] = "funnel",
		[DEVICE_REPLICATOR] = "replicator",
		[DEVICE_TPIU] = "tpiu",
		[DEVICE_ETB] = "etb",
		[DEVICE_ETF] = "etf",
		[DEVICE_SMB] = "smb",
		[DEVICE_ETR] = "etr",
		[DEVICE_TRBE] = "trbe",
	};

	return names[kind];
}
