/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/panic-memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/util/cleanup.h"
#include "common/util/file.h"
#include "common/util/text.h"

#define MODE_ATTRIBUTE "buf_mode_preferred"
#define LARGEST_TRACE UINT32_MAX

static bool has_region(const struct device *sink, const char *wanted)
{
	cleanup_free char *path = text_format("%s/../of_node/memory-region-names", sink->dir.path);
	size_t size = 0;
	cleanup_free char *names =
		path ? file_read_text(sink->dir.root, path, SYSFS_VALUE_SIZE, &size, NULL) : NULL;

	for (size_t at = 0; names && at < size; at += strlen(names + at) + 1)
		if (strcmp(names + at, wanted) == 0)
			return true;
	return false;
}

enum panic_support panic_memory_support(const struct device *sink)
{
	bool has_metadata;

	if (sink->kind != DEVICE_ETR && sink->kind != DEVICE_ETF)
		return PANIC_WRONG_SINK;
	/* This attribute came with the feature, which has none of its own on an ETF. */
	if (!sysfs_has(&sink->dir, "stop_on_flush"))
		return PANIC_OLD_KERNEL;
	has_metadata = has_region(sink, "metadata");
	if (!has_region(sink, "tracedata"))
		return has_metadata ? PANIC_LACKS_TRACEDATA : PANIC_LACKS_REGIONS;
	return has_metadata ? PANIC_SUPPORTED : PANIC_LACKS_METADATA;
}

void sink_read_buffer_mode(const struct device *sink, char mode[BUFFER_MODE_SIZE])
{
	char value[SYSFS_VALUE_SIZE];

	if (sysfs_read(&sink->dir, MODE_ATTRIBUTE, value, NULL) < 0)
		value[0] = '\0';
	snprintf(mode, BUFFER_MODE_SIZE, "%.*s", BUFFER_MODE_SIZE - 1, value);
}

int sink_set_buffer_mode(const struct device *sink, const char *mode, struct cst_error **error)
{
	return sysfs_set(&sink->dir, MODE_ATTRIBUTE, mode, error);
}

/* An ETF has memory of its own, which the kernel copies at the panic. */
int panic_memory_use(const struct device *sink, struct cst_error **error)
{
	return sink->kind == DEVICE_ETR ? sink_set_buffer_mode(sink, "resrv", error) : 0;
}

char *panic_memory_read(int root, const char *name, size_t *size, struct cst_error **error)
{
	char path[PATH_MAX];
	cleanup_close int fd = -1;

	snprintf(path, sizeof(path), "/dev/crash_%s", name);
	fd = openat(root, path + 1, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return file_read_rest(fd, path, LARGEST_TRACE, size, error);
	if (errno == ENOENT)
		error_set(error, CST_ERROR_EMPTY, "%s kept no trace", name);
	else
		error_from_errno(error, errno, "cannot open %s", path);
	return NULL;
}
