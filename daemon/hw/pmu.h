/* SPDX-License-Identifier: Apache-2.0 */
/* What the cs_etm perf PMU says about itself. */
#pragma once

#include "daemon/hw/topology.h"

#define PMU_DIRECTORY "sys/bus/event_source/devices/cs_etm"

enum pmu_option {
	PMU_CYCLES,
	PMU_THREAD_IDS,
	PMU_CONTEXTIDR_EL1,
	PMU_TIMESTAMPS,
	PMU_RETURN_STACK,
	PMU_BRANCH_BROADCAST,
	PMU_SINK,
	PMU_CYCLE_THRESHOLD,
	PMU_OPTION_COUNT,
};

/* Where an option lies in perf_event_attr. */
struct pmu_field {
	bool exists;
	uint8_t word; /* 0 for config, 2 for config2... */
	uint8_t shift, width;
};

struct pmu {
	bool exists;
	uint32_t type;
	unsigned int filter_limit;
	struct pmu_field fields[PMU_OPTION_COUNT];
};

void pmu_read(int root, struct pmu *pmu);
/* The ID by which perf selects @sink, or 0 if it has none. */
uint32_t pmu_sink_id(int root, const struct device *sink);
