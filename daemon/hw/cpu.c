/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/cpu.h"

#include <fcntl.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "daemon/hw/sysfs.h"

#define CPU_DIRECTORY "sys/devices/system/cpu"
#define LATENCY_NODE "dev/cpu_dma_latency"
#define CPU_LIST_LIMIT 8192

bool cpu_list_parse(const char *text, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	while (text) {
		uint64_t first, last;

		if (!text_next_range(&text, &first, &last) || last >= CPU_SETSIZE)
			return false;
		for (size_t cpu = first; cpu <= last; cpu++)
			CPU_SET(cpu, cpus);
	}
	return true;
}

char *cpu_list_format(const cpu_set_t *cpus)
{
	char text[CPU_LIST_LIMIT] = "", *end = text;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, cpus))
			continue;
		while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus))
			cpu++;
		end += sprintf(end, cpu > first ? "%s%d-%d" : "%s%d", end > text ? "," : "", first,
			       cpu);
	}
	return strdup(text);
}

void cpu_read_online(int root, cpu_set_t *cpus)
{
	size_t size;
	cleanup_free char *list =
		file_read_text(root, CPU_DIRECTORY "/online", CPU_LIST_LIMIT, &size, NULL);

	CPU_ZERO(cpus);
	if (list)
		cpu_list_parse(list, cpus);
}

bool cpu_is_online(int root, int cpu)
{
	cpu_set_t online;

	cpu_read_online(root, &online);
	return CPU_ISSET(cpu, &online);
}

bool cpu_has_deep_idle(int root, int cpu)
{
	const struct sysfs_dir dir = { root, CPU_DIRECTORY };

	/* State 0 is WFI. */
	for (int state = 1;; state++) {
		char name[64];
		uint64_t is_disabled;

		snprintf(name, sizeof(name), "cpu%d/cpuidle/state%d/disable", cpu, state);
		if (sysfs_read_number(&dir, name, &is_disabled, NULL) < 0)
			return false;
		if (!is_disabled)
			return true;
	}
}

int cpu_hold_awake(int root, struct cst_error **error)
{
	const int32_t no_latency = 0;
	cleanup_close int fd = openat(root, LATENCY_NODE, O_WRONLY | O_CLOEXEC);

	if (fd >= 0 && write(fd, &no_latency, sizeof(no_latency)) >= 0)
		return take_fd(&fd);
	error_from_errno(error, errno, "cannot hold the CPUs out of deep idle: /" LATENCY_NODE);
	return error_hint(error, "run as root, or pass --no-idle-hold and risk trace that ends "
				 "when a CPU sleeps");
}
