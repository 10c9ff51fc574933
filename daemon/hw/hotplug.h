/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's news of CPUs that come online and of trace devices that appear. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "common/util/error.h"

struct hotplug;

struct hotplug *hotplug_open(struct cst_error **error);
void hotplug_free(struct hotplug *hotplug);
DEFINE_CLEANUP(struct hotplug *, hotplug_free)

/* Readable when there is news of any device, or the machine has woken from suspend. */
int hotplug_fd(const struct hotplug *hotplug);
/*
 * Reads all the news, and sets @cpus to those that may have come online. That is every CPU after a
 * suspend. Returns true if there may now be more to trace with.
 */
bool hotplug_read(struct hotplug *hotplug, cpu_set_t *cpus);
