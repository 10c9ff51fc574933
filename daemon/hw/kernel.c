/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kernel.h"

#include <fcntl.h>
#include <zlib.h>

#include "common/util/file.h"
#include "common/util/text.h"

#define TEXT_LIMIT (64 << 10)
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

static uint64_t read_free_memory(int root)
{
	static const char label[] = "MemAvailable:";
	size_t size;
	cleanup_free char *text = file_read_text(root, "proc/meminfo", TEXT_LIMIT, &size, NULL);
	const char *line = text ? strstr(text, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

/* False unless the kernel's configuration can be read and says so. */
static bool lacks_option(int root, const char *release, const char *option)
{
	cleanup_free char *path = text_format("boot/config-%s", release);
	cleanup_close int fd = openat(root, "proc/config.gz", O_RDONLY | O_CLOEXEC);
	bool is_set = false;
	char line[256];
	gzFile config;

	if (fd < 0 && path)
		fd = openat(root, path, O_RDONLY | O_CLOEXEC);
	config = gzdopen(fd, "r");
	if (!config)
		return false;
	take_fd(&fd);
	while (!is_set && gzgets(config, line, sizeof(line)))
		is_set = strncmp(line, option, strlen(option)) == 0;
	return gzclose(config) == Z_OK && !is_set;
}

static const char *find_thread_id_problem(int root, const char *release)
{
	char namespace[PATH_MAX];

	if (lacks_option(root, release, "CONFIG_PID_IN_CONTEXTIDR=y"))
		return "the kernel was built without CONFIG_PID_IN_CONTEXTIDR";
	if (sysfs_read_link(&(struct sysfs_dir){ root, "proc" }, "self/ns/pid", namespace) &&
	    strcmp(namespace, FIRST_PID_NAMESPACE) != 0)
		return "cstrace runs in a container's PID namespace";
	return NULL;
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
	kernel->free_memory = read_free_memory(root);
	/* No file shows this. A backport is taken for the old behaviour, which is the safe side. */
	kernel->has_dynamic_trace_ids = strverscmp(kernel->release, "6.3") >= 0;
	kernel->thread_id_problem = find_thread_id_problem(root, kernel->release);
}
