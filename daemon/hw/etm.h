/* SPDX-License-Identifier: Apache-2.0 */
/* An ETMv4 or ETE unit: what it can do, and switching it on and off through sysfs. */
#pragma once

#include <cstrace/unit.h>

#include "daemon/hw/topology.h"

/* The bits of the `mode` attribute. */
enum {
	MODE_EXCLUDE = 1 << 0,
	MODE_BRANCH_BROADCAST = 1 << 4,
	MODE_CYCLES = 1 << 5,
	MODE_CONTEXT_ID = 1 << 6,
	MODE_TIMESTAMPS = 1 << 11,
	MODE_RETURN_STACK = 1 << 12,
	MODE_STALL = 1 << 21,
	MODE_NO_OVERFLOW = 1 << 24,
	MODE_STARTED = 1 << 27,
};

/* The bits of TRCCONFIGR. */
enum {
	CONFIG_BRANCH_BROADCAST = 1 << 3,
	CONFIG_CYCLES = 1 << 4,
	CONFIG_CONTEXT_ID = 1 << 6,
	CONFIG_VMID = 1 << 7,
	CONFIG_TIMESTAMPS = 1 << 11,
	CONFIG_RETURN_STACK = 1 << 12,
	CONFIG_VMID_IS_CONTEXT_ID = 1 << 15,
	/* Those that `mode` always sets or clears. */
	CONFIG_FEATURES = CONFIG_BRANCH_BROADCAST | CONFIG_CYCLES | CONFIG_CONTEXT_ID |
			  CONFIG_TIMESTAMPS | CONFIG_RETURN_STACK,
};

#define ETM_COMPARATOR_LIMIT 16
/* Trace IDs run from 1 to this. Up to Linux 6.2 each CPU has a fixed one. */
#define TRACE_ID_MOST 0x6f
#define FIXED_TRACE_ID(cpu) (0x10 + 2 * (cpu))

struct etm {
	const struct device *device;
	struct cst_unit unit; /* the ID registers */
	uint32_t modes; /* the MODE_ features that it has */
	unsigned int comparator_count; /* single addresses; a range takes two */
	unsigned int context_comparator_count, counter_count;
	uint32_t secure_levels, normal_levels; /* bit n for ELn */
	uint32_t least_cycle_threshold;
	bool has_fixed_sync_period;
	bool is_forbidden; /* by the firmware, though every write succeeds */
	bool survives_idle; /* the driver saves and restores it around a power-down */
};

/* The unit's CPU must be online. */
int etm_read(struct etm *etm, const struct device *device, struct cst_error **error);
/* Only the device and the comparator counts, which the driver knows for an offline CPU too. */
void etm_read_counts(struct etm *etm, const struct device *device);
/* Frees the comparators. See has_dynamic_trace_ids before using it. */
int etm_reset(const struct device *device, struct cst_error **error);
/* Whether TRCAUTHSTATUS allows trace of the Non-secure world. */
bool etm_is_authorized(const struct etm *etm);

/* A setting that would leave a plain `echo 1 > enable_source` without trace, or NULL. */
const char *etm_find_obstacle(const struct etm *etm);

/* Through sysfs, for any kind of source. It is false while perf traces. */
bool source_is_enabled(const struct device *source);
/* A refusal keeps the driver's errno, and has a hint. */
int source_enable(const struct device *source, struct cst_error **error);
int source_disable(const struct device *source, struct cst_error **error);

/* Adds TRCCONFIGR and the trace ID of a unit that is enabled. */
int etm_read_running(const struct etm *etm, struct cst_unit *unit, struct cst_error **error);
