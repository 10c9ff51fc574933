/* SPDX-License-Identifier: Apache-2.0 */
/* The CoreSight devices of a machine, and how trace flows between them. */
#pragma once

#include "common/util/array.h"
#include "daemon/hw/sysfs.h"

#define CORESIGHT_DEVICES "sys/bus/coresight/devices"
#define ADDRESS_UNKNOWN UINT64_MAX

enum device_kind {
	DEVICE_OTHER,
	DEVICE_ETM,
	DEVICE_ETE,
	DEVICE_PTM,
	DEVICE_STM,
	DEVICE_FUNNEL,
	DEVICE_REPLICATOR,
	/* The sinks, from worst to best. */
	DEVICE_TPIU,
	DEVICE_ETB,
	DEVICE_ETF,
	DEVICE_SMB, /* HiSilicon's system memory buffer, whose size the firmware fixes */
	DEVICE_ETR,
	DEVICE_TRBE,
};

struct device {
	char *name;
	unsigned int number; /* unique in its topology */
	enum device_kind kind;
	uint64_t address;
	int cpu; /* -1 if it has none */
	char *node; /* its path in the device tree, or NULL */
	struct sysfs_dir dir; /* the path is NULL in a topology read from a DTB */
	ARRAY(struct device *) outputs;
};

struct topology {
	int root; /* -1 for a DTB */
	ARRAY(struct device *) devices; /* trace units by CPU, then the rest by address */
};

/* Reads the machine under @root, which is "/" outside tests. Fails if it has no CoreSight. */
struct topology *topology_read(const char *root, struct cst_error **error);
struct topology *topology_read_dtb(const char *path, struct cst_error **error);
void topology_free(struct topology *topology);

/* By exact name, or NULL. */
struct device *topology_find(const struct topology *topology, const char *name);

typedef ARRAY(const struct device *) device_list;

/* Whether @to is one of the outputs of @from. */
bool device_feeds(const struct device *from, const struct device *to);
/*
 * Fills the empty @path with the devices from @from to @to, both included, or leaves it empty if
 * trace cannot flow that way. False when memory runs out.
 */
bool device_find_path(const struct device *from, const struct device *to, device_list *path);
/* Fills the empty @found with @from and all that lies downstream. False when memory runs out. */
bool device_find_reachable(const struct device *from, device_list *found);
bool device_reaches(const struct device *from, const struct device *to);
/* Whether a user could mean @device by @spelling: tmc_etr0, etr, 20070000.etr, 0x20070000... */
bool device_is_called(const struct device *device, const char *spelling);
const char *device_kind_name(enum device_kind kind);

static inline bool device_is_sink(const struct device *device)
{
	return device->kind >= DEVICE_TPIU;
}

/* Whether it traces a CPU's instructions. */
static inline bool device_is_trace_unit(const struct device *device)
{
	return device->kind >= DEVICE_ETM && device->kind <= DEVICE_PTM;
}

DEFINE_CLEANUP(struct topology *, topology_free)
