/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's news of CPUs that come online and of trace devices that appear. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

/* A descriptor that is readable when there is news of any device. */
int hotplug_open(struct cst_error **error);
/* Reads all the news. True if there may now be more to trace with. */
bool hotplug_read(int fd);
