/* SPDX-License-Identifier: Apache-2.0 */
/* What the running kernel is like, as far as it bears on trace. */
#pragma once

#include "daemon/hw/pmu.h"

enum kernel_level { KERNEL_LEVEL_UNKNOWN, KERNEL_AT_EL1, KERNEL_AT_EL2 };

struct kernel {
	char release[SYSFS_VALUE_SIZE];
	char boot_id[SYSFS_VALUE_SIZE];
	struct pmu pmu;
	enum kernel_level level; /* EL2 with VHE */
	uint64_t free_memory; /* bytes */
	uint64_t contiguous_memory; /* the size of the pool for large buffers (CMA) */
	/* Trace IDs are allocated on demand. Before that, `reset` broke perf until reboot. */
	bool has_dynamic_trace_ids;
	bool has_trace_ids_per_sink; /* under perf; otherwise the machine has one set of them */
	bool is_in_pid_namespace; /* so the IDs in the trace are not those that this process sees */
};

void kernel_read(int root, struct kernel *kernel);
