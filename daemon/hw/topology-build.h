/* SPDX-License-Identifier: Apache-2.0 */
/* For the readers that fill a topology. */
#pragma once

#include "daemon/hw/topology.h"

#define DEVICE_LIMIT 8192
#define OUTPUT_LIMIT 16

struct topology *topology_new(struct cst_error **error);
/* Adds a device of no kind, address or CPU. */
struct device *topology_add(struct topology *topology, const char *name, struct cst_error **error);
/* Does nothing if @to is NULL or already an output. */
int device_connect(struct device *from, struct device *to, struct cst_error **error);
/* Pairs each TRBE with its CPU's unit, and sorts. */
int topology_finish(struct topology *topology, struct cst_error **error);
/* By its path in the device tree, or NULL. */
struct device *topology_find_node(const struct topology *topology, const char *node);
