/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/sink.h"

#include <fcntl.h>

#define WORD_SIZE 4
#define STATUS_FULL 0
#define CONTROL_ENABLED 0
#define AXICTL_SCATTER_GATHER 7

/* The driver puts this over the first frame of a buffer that has wrapped. */
static const uint8_t barrier[16] = { 0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f,
				     0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0xff, 0x7f };

/* The ETB that came before the TMC. Its pointers count words. */
static bool is_etb10(const struct device *sink)
{
	return sink->kind == DEVICE_ETB && sysfs_has(&sink->dir, "mgmt/rdp");
}

uint64_t sink_memory_size(const struct device *sink)
{
	if (sink->kind == DEVICE_SMB)
		return sysfs_number_or(&sink->dir, "mgmt/buf_size", 0);
	return sysfs_number_or(&sink->dir, is_etb10(sink) ? "mgmt/rdp" : "mgmt/rsz", 0) * WORD_SIZE;
}

int sink_read_level(const struct device *sink, struct sink_level *level, struct cst_error **error)
{
	uint64_t status, pointer, base = 0;

	/* In this order, a wrap between the two reads is seen. */
	if (sysfs_read_number(&sink->dir, "mgmt/rwp", &pointer, error) < 0 ||
	    sysfs_read_number(&sink->dir, "mgmt/sts", &status, error) < 0)
		return -1;
	*level = (struct sink_level){ .size = sink_memory_size(sink),
				      .pointer = pointer,
				      .is_known = true,
				      .has_wrapped = BIT(status, STATUS_FULL) };
	if (is_etb10(sink))
		pointer *= WORD_SIZE;
	if (sink->kind == DEVICE_ETR)
		level->is_known =
			sysfs_read_number(&sink->dir, "mgmt/dba", &base, NULL) == 0 &&
			!BIT(sysfs_number_or(&sink->dir, "mgmt/axictl", 0), AXICTL_SCATTER_GATHER);
	if (pointer - base > level->size)
		level->is_known = false;
	if (level->has_wrapped)
		level->used = level->size;
	else if (level->is_known)
		level->used = pointer - base;
	return 0;
}

bool sink_is_running(const struct device *sink)
{
	return BIT(sysfs_number_or(&sink->dir, "mgmt/ctl", 0), CONTROL_ENABLED);
}

uint64_t sink_size(const struct device *sink)
{
	/* Before 4.19 only the device tree sets the size. */
	if (sink->kind == DEVICE_ETR)
		return sysfs_number_or(&sink->dir, "buffer_size", sink_memory_size(sink));
	return sink->kind == DEVICE_TPIU || sink->kind == DEVICE_TRBE ? 0 : sink_memory_size(sink);
}

/* The only device that an ETR can feed is a CATU, which translates its addresses. */
bool sink_needs_contiguous_memory(const struct device *sink)
{
	return sink->kind == DEVICE_ETR && sink->outputs.count == 0 &&
	       !sysfs_has(&sink->dir, "../of_node/arm,scatter-gather") &&
	       !sysfs_has(&sink->dir, "../iommu_group");
}

int sink_open(const struct device *sink, struct cst_error **error)
{
	const struct sysfs_dir nodes = { sink->dir.root, "dev" };
	int fd = sysfs_open(&nodes, sink->name, O_RDONLY), cause = errno;

	if (fd >= 0)
		return fd;
	if (cause == EINVAL)
		return error_set(error, CST_ERROR_EMPTY, "%s holds no trace", sink->name);
	if (cause == EBUSY)
		return error_set(error, CST_ERROR_BUSY, "another program is reading /dev/%s",
				 sink->name);
	error_from_errno(error, cause, "cannot open /dev/%s", sink->name);
	return error_hint(error, "run as root, with devtmpfs on /dev and without systemd's "
				 "PrivateDevices");
}

int sink_select(const struct device *sink, bool is_selected, struct cst_error **error)
{
	return sysfs_set(&sink->dir, "enable_sink", is_selected ? "1" : "0", error);
}

void sink_discard(const struct device *sink)
{
	int fd = sink_open(sink, NULL);

	if (fd >= 0)
		close(fd);
}

bool sink_data_has_wrapped(const uint8_t *head, uint64_t length, uint64_t size)
{
	if (length >= sizeof(barrier) && memcmp(head, barrier, sizeof(barrier)) == 0)
		return true;
	/* The only sign before 4.14. */
	return size > 0 && length >= size;
}
