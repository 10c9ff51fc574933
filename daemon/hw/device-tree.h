/* SPDX-License-Identifier: Apache-2.0 */
/* CoreSight as a device tree describes it, in the current binding or the legacy one. */
#pragma once

#include "daemon/hw/topology.h"

/* Under /sys. /proc/device-tree is a link to it. */
#define DEVICE_TREE_BASE "firmware/devicetree/base"
#define DEVICE_TREE_SIZE_LIMIT (16 << 20)
#define DEVICE_TREE_DEPTH_LIMIT 64

/* Flattens the running kernel's tree. /sys/firmware/fdt would do, but only root may read it. */
void *device_tree_read_live(int root, struct cst_error **error);
/* @blob must have passed fdt_check_full(). */
struct topology *device_tree_parse(const void *blob, struct cst_error **error);
