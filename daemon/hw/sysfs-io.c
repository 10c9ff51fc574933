/* SPDX-License-Identifier: Apache-2.0 */
/* Apart from sysfs.c, so that tests can link a simulated driver in front of these two. */
#include <fcntl.h>
#include <string.h>

#include "daemon/hw/sysfs.h"

int sysfs_read(const struct sysfs_dir *dir, const char *name, char value[SYSFS_VALUE_SIZE],
	       struct cst_error **error)
{
	cleanup_close int fd = sysfs_open(dir, name, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, value, SYSFS_VALUE_SIZE - 1);

	if (length < 0)
		return error_from_errno(error, errno, "%s: cannot read %s", sysfs_name(dir), name);
	while (length > 0 && value[length - 1] == '\n')
		length--;
	value[length] = '\0';
	return 0;
}

int sysfs_write(const struct sysfs_dir *dir, const char *name, const char *value,
		struct cst_error **error)
{
	cleanup_close int fd = sysfs_open(dir, name, O_WRONLY | O_TRUNC);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		return error_from_errno(error, errno, "%s: cannot write %s to %s", sysfs_name(dir),
					value, name);
	return 0;
}
