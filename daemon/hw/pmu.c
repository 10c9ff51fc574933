/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/pmu.h"

static const char *const format_files[PMU_OPTION_COUNT] = {
	[PMU_CYCLES] = "format/cycacc",
	[PMU_THREAD_IDS] = "format/contextid",
	[PMU_CONTEXTIDR_EL1] = "format/contextid1",
	[PMU_TIMESTAMPS] = "format/timestamp",
	[PMU_RETURN_STACK] = "format/retstack",
	[PMU_BRANCH_BROADCAST] = "format/branch_broadcast",
	[PMU_SINK] = "format/sinkid",
	[PMU_CYCLE_THRESHOLD] = "format/cc_threshold",
};

/* Such as "config:12" or "config2:0-31". */
static struct pmu_field read_field(const struct sysfs_dir *dir, const char *name)
{
	char text[SYSFS_VALUE_SIZE];
	unsigned int word = 0, shift, last = 0;

	if (sysfs_read(dir, name, text, NULL) < 0 ||
	    (sscanf(text, "config:%2u-%2u", &shift, &last) < 1 &&
	     sscanf(text, "config%1u:%2u-%2u", &word, &shift, &last) < 2) ||
	    word > 3 || shift > 63)
		return (struct pmu_field){ 0 };
	return (struct pmu_field){ true, word, shift, MAX(last, shift) - shift + 1 };
}

void pmu_read(int root, struct pmu *pmu)
{
	const struct sysfs_dir dir = { root, PMU_DIRECTORY };

	pmu->exists = sysfs_has(&dir, "type");
	pmu->type = sysfs_number_or(&dir, "type", 0);
	pmu->filter_limit = sysfs_number_or(&dir, "nr_addr_filters", 0);
	for (size_t option = 0; option < PMU_OPTION_COUNT; option++)
		pmu->fields[option] = read_field(&dir, format_files[option]);
}

uint32_t pmu_sink_id(int root, const struct device *sink)
{
	const struct sysfs_dir dir = { root, PMU_DIRECTORY "/sinks" };

	return sysfs_number_or(&dir, sink->name, 0);
}
