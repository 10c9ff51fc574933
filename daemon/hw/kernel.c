/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kernel.h"

#include "common/util/file.h"

#define TEXT_LIMIT (64 << 10)
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

static uint64_t read_memory(int root, const char *label)
{
	size_t size;
	cleanup_free char *text = file_read_text(root, "proc/meminfo", TEXT_LIMIT, &size, NULL);
	const char *line = text ? strstr(text, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

static bool is_in_pid_namespace(int root)
{
	char namespace[PATH_MAX];

	return sysfs_read_link(&(struct sysfs_dir){ root, "proc" }, "self/ns/pid", namespace) &&
	       strcmp(namespace, FIRST_PID_NAMESPACE) != 0;
}

/* `contextid` is an alias for whichever register holds the thread ID. */
static enum kernel_level find_level(const struct pmu *pmu)
{
	const struct pmu_field *el1 = &pmu->fields[PMU_CONTEXTIDR_EL1];

	if (!el1->exists)
		return KERNEL_LEVEL_UNKNOWN;
	return pmu->fields[PMU_THREAD_IDS].shift == el1->shift ? KERNEL_AT_EL1 : KERNEL_AT_EL2;
}

void kernel_read(int root, struct kernel *kernel)
{
	const struct sysfs_dir dir = { root, "proc/sys/kernel" };

	memset(kernel, 0, sizeof(*kernel));
	sysfs_read(&dir, "osrelease", kernel->release, NULL);
	sysfs_read(&dir, "random/boot_id", kernel->boot_id, NULL);
	pmu_read(root, &kernel->pmu);
	kernel->level = find_level(&kernel->pmu);
	kernel->free_memory = read_memory(root, "MemAvailable:");
	kernel->contiguous_memory = read_memory(root, "CmaTotal:");
	/* No file shows this. A backport is taken for the old behaviour, which is the safe side. */
	kernel->has_dynamic_trace_ids = strverscmp(kernel->release, "6.3") >= 0;
	kernel->has_trace_ids_per_sink = strverscmp(kernel->release, "6.12") >= 0;
	kernel->is_in_pid_namespace = is_in_pid_namespace(root);
}
