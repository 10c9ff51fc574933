/* SPDX-License-Identifier: Apache-2.0 */
/*
 * From Linux 6.15, a TMC that is driven through sysfs keeps its trace through a panic and a warm
 * reset, in memory that the device tree reserves. The next boot shows it as /dev/crash_NAME.
 */
#pragma once

#include "daemon/hw/topology.h"

/* From furthest to nearest. */
enum panic_support {
	PANIC_WRONG_SINK,
	PANIC_OLD_KERNEL,
	PANIC_LACKS_REGIONS,
	PANIC_LACKS_TRACEDATA,
	PANIC_LACKS_METADATA,
	PANIC_SUPPORTED,
};

enum { BUFFER_MODE_SIZE = 16 };

enum panic_support panic_memory_support(const struct device *sink);

/* An ETR's choice of memory, or an empty string for any other sink. */
void sink_read_buffer_mode(const struct device *sink, char mode[BUFFER_MODE_SIZE]);

int sink_set_buffer_mode(const struct device *sink, const char *mode, struct cst_error **error);

/* Moves an ETR's next buffer to the reserved memory. This erases the trace of an earlier panic. */
int panic_memory_use(const struct device *sink, struct cst_error **error);

/* What the sink of this name kept, oldest first. CST_ERROR_EMPTY if it kept nothing. */
char *panic_memory_read(int root, const char *name, size_t *size, struct cst_error **error);
