/* SPDX-License-Identifier: Apache-2.0 */
/* Describes a machine's trace hardware and kernel in JSON, and says nothing of what runs on it. */
#pragma once

#include "daemon/hw/topology.h"
#include "decoder/output/json.h"

/* The members of a device's object that `cstrace topology` shows too. */
void machine_report_device(struct json *json, const struct device *device);
/* @topology is NULL on a machine without CoreSight. */
void machine_report_write(struct writer *out, const struct topology *topology);
