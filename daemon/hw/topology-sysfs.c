/* SPDX-License-Identifier: Apache-2.0 */
/* The topology of a running machine. Names have changed over the years, so files decide kinds. */
#include <fcntl.h>
#include <sched.h>

#include "common/util/text.h"
#include "daemon/hw/device-tree.h"
#include "daemon/hw/topology-build.h"

#define ETE_ARCHITECTURE 0x5a13
#define ETMIDR_PTM 3

static enum device_kind classify_source(const struct sysfs_dir *dir)
{
	if (sysfs_has(dir, "trcidr/trcidr0")) {
		uint64_t architecture = BITS(sysfs_number_or(dir, "mgmt/trcdevarch", 0), 15, 0);

		/* The registers of an offline CPU cannot be read. */
		return architecture == ETE_ARCHITECTURE || strncmp(sysfs_name(dir), "ete", 3) == 0
			       ? DEVICE_ETE
			       : DEVICE_ETM;
	}
	if (sysfs_has(dir, "mgmt/etmccer"))
		return BITS(sysfs_number_or(dir, "mgmt/etmidr", 0), 9, 8) == ETMIDR_PTM
			       ? DEVICE_PTM
			       : DEVICE_ETM;
	return sysfs_has(dir, "port_enable") ? DEVICE_STM : DEVICE_OTHER;
}

static enum device_kind classify_sink(const struct sysfs_dir *dir)
{
	static const enum device_kind tmc_kinds[] = { DEVICE_ETB, DEVICE_ETR, DEVICE_ETF,
						      DEVICE_OTHER };

	if (sysfs_has(dir, "mgmt/devid"))
		return tmc_kinds[BITS(sysfs_number_or(dir, "mgmt/devid", UINT64_MAX), 7, 6)];
	if (sysfs_has(dir, "mgmt/rdp"))
		return DEVICE_ETB;
	if (sysfs_has(dir, "mgmt/buf_status"))
		return DEVICE_SMB;
	return sysfs_has(dir, "mgmt") || strstr(sysfs_name(dir), "dummy") ? DEVICE_OTHER
									  : DEVICE_TPIU;
}

static enum device_kind classify(const struct sysfs_dir *dir)
{
	if (sysfs_has(dir, "enable_source"))
		return classify_source(dir);
	/* Only perf can drive a TRBE, so a kernel need not give it an enable_sink. */
	if (sysfs_has(dir, "align"))
		return DEVICE_TRBE;
	if (sysfs_has(dir, "enable_sink"))
		return classify_sink(dir);
	if (sysfs_has(dir, "funnel_ctrl"))
		return DEVICE_FUNNEL;
	if (sysfs_has(dir, "mgmt/idfilter0"))
		return DEVICE_REPLICATOR;
	/* A link with no registers has no files of its own. */
	if (strstr(sysfs_name(dir), "funnel"))
		return DEVICE_FUNNEL;
	return strstr(sysfs_name(dir), "replicator") ? DEVICE_REPLICATOR : DEVICE_OTHER;
}

/* The parent is named as in 20010000.etf or, under ACPI, lists its address. */
static uint64_t read_address(const struct sysfs_dir *devices, const struct device *device)
{
	char text[PATH_MAX], *end;
	uint64_t address;

	if (sysfs_read_link(devices, device->name, text) && strchr(text, '/')) {
		*strrchr(text, '/') = '\0';
		address = strtoull(basename(text), &end, 16);
		if (*end == '.' && end > basename(text))
			return address;
	}
	if (sysfs_read(&device->dir, "../resource", text, NULL) < 0)
		return ADDRESS_UNKNOWN;
	address = strtoull(text, &end, 16);
	return end > text ? address : ADDRESS_UNKNOWN;
}

static int read_cpu(const struct device *device)
{
	uint64_t cpu = sysfs_number_or(&device->dir, "cpu", CPU_SETSIZE);
	char *end;

	/* A TRBE has only its name. */
	if (device->kind == DEVICE_TRBE)
		cpu = strtoull(device->name + strcspn(device->name, "0123456789"), &end, 10);
	return cpu < CPU_SETSIZE ? (int)cpu : -1;
}

static int add_device(struct topology *topology, const struct sysfs_dir *devices, const char *name,
		      struct cst_error **error)
{
	struct device *device = topology_add(topology, name, error);
	char target[PATH_MAX];
	const char *node;

	if (!device)
		return -1;
	device->dir.path = text_format(CORESIGHT_DEVICES "/%s", name);
	if (!device->dir.path)
		return error_no_memory(error);
	device->kind = classify(&device->dir);
	device->address = read_address(devices, device);
	device->cpu = read_cpu(device);
	sysfs_read_link(&device->dir, "../of_node", target);
	node = strstr(target, DEVICE_TREE_BASE);
	if (node && !(device->node = strdup(node + strlen(DEVICE_TREE_BASE))))
		return error_no_memory(error);
	return 0;
}

static int follow_connections(struct topology *topology, struct device *device,
			      struct cst_error **error)
{
	CLEANUP(closedir) DIR *listing = sysfs_list(&device->dir, "connections");
	const char *name;

	while (listing && (name = sysfs_next(listing))) {
		const struct sysfs_dir connections = { dirfd(listing), "." };
		char target[PATH_MAX];

		if (strncmp(name, "out:", 4) == 0 && sysfs_read_link(&connections, name, target) &&
		    device_connect(device, topology_find(topology, basename(target)), error) < 0)
			return -1;
	}
	return 0;
}

static int follow_device_tree(struct topology *topology, struct cst_error **error)
{
	cleanup_free void *blob = device_tree_read_live(topology->root, error);
	CLEANUP(topology_free) struct topology *tree = blob ? device_tree_parse(blob, error) : NULL;

	if (!tree)
		return -1;
	array_for_each(described, &tree->devices) {
		struct device *device = topology_find_node(topology, (*described)->node);

		if (!device)
			continue;
		if (device->kind == DEVICE_OTHER && !device_is_sink(*described))
			device->kind = (*described)->kind;
		array_for_each(output, &(*described)->outputs)
			if ((*output)->kind != DEVICE_TRBE &&
			    device_connect(device, topology_find_node(topology, (*output)->node),
					   error) < 0)
				return -1;
	}
	return 0;
}

static int connect_devices(struct topology *topology, struct cst_error **error)
{
	bool has_connections = false, has_nodes = false;

	array_for_each(device, &topology->devices) {
		has_connections |= sysfs_has(&(*device)->dir, "connections");
		has_nodes |= (*device)->node != NULL;
		if (follow_connections(topology, *device, error) < 0)
			return -1;
	}
	return has_nodes && !has_connections ? follow_device_tree(topology, error) : 0;
}

static int read_devices(struct topology *topology, struct cst_error **error)
{
	const struct sysfs_dir devices = { topology->root, CORESIGHT_DEVICES };
	CLEANUP(closedir) DIR *listing = sysfs_list(&devices, ".");
	const char *name;

	if (!listing) {
		error_set(error, CST_ERROR_NOT_FOUND,
			  "this machine has no CoreSight: there is no /" CORESIGHT_DEVICES);
		return error_hint(error, "on an Arm board, `modprobe -a coresight-etm4x "
					 "coresight-tmc coresight-funnel coresight-replicator`, or "
					 "use a kernel with CONFIG_CORESIGHT; elsewhere, `./run "
					 "board` in the source tree starts a virtual board");
	}
	while ((name = sysfs_next(listing)))
		if (add_device(topology, &devices, name, error) < 0)
			return -1;
	if (topology->devices.count > 0)
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "the kernel has found no CoreSight devices");
	return error_hint(error, "`modprobe -a coresight-etm4x coresight-tmc coresight-funnel "
				 "coresight-replicator`, and check that the device tree or ACPI "
				 "tables describe and enable them");
}

struct topology *topology_read(const char *root, struct cst_error **error)
{
	CLEANUP(topology_free) struct topology *topology = topology_new(error);

	if (!topology)
		return NULL;
	topology->root = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (topology->root < 0) {
		error_from_errno(error, errno, "cannot open %s", root);
		return NULL;
	}
	if (read_devices(topology, error) < 0 || connect_devices(topology, error) < 0 ||
	    topology_finish(topology, error) < 0)
		return NULL;
	return TAKE(topology);
}
