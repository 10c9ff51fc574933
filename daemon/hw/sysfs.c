/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/sysfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"

static bool join(char path[PATH_MAX], const struct sysfs_dir *dir, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", dir->path, name) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

int sysfs_open(const struct sysfs_dir *dir, const char *name, int flags)
{
	char path[PATH_MAX];

	return join(path, dir, name) ? openat(dir->root, path, flags | O_CLOEXEC) : -1;
}

const char *sysfs_name(const struct sysfs_dir *dir)
{
	return basename(dir->path);
}

bool sysfs_has(const struct sysfs_dir *dir, const char *name)
{
	char path[PATH_MAX];

	return join(path, dir, name) && faccessat(dir->root, path, F_OK, 0) == 0;
}

bool sysfs_can_write(const struct sysfs_dir *dir, const char *name)
{
	cleanup_close int fd = sysfs_open(dir, name, O_WRONLY);

	return fd >= 0;
}

bool sysfs_read_link(const struct sysfs_dir *dir, const char *name, char target[PATH_MAX])
{
	char path[PATH_MAX];
	ssize_t length = -1;

	if (join(path, dir, name))
		length = readlinkat(dir->root, path, target, PATH_MAX - 1);
	target[MAX(length, 0)] = '\0';
	return length > 0;
}

int sysfs_read_number(const struct sysfs_dir *dir, const char *name, uint64_t *number,
		      struct cst_error **error)
{
	char value[SYSFS_VALUE_SIZE];

	if (sysfs_read(dir, name, value, error) < 0)
		return -1;
	if (!text_to_number(value, number))
		return error_set(error, CST_ERROR_BAD_INPUT, "%s: %s reads '%s', not a number",
				 sysfs_name(dir), name, value);
	return 0;
}

uint64_t sysfs_number_or(const struct sysfs_dir *dir, const char *name, uint64_t fallback)
{
	uint64_t number;

	return sysfs_read_number(dir, name, &number, NULL) < 0 ? fallback : number;
}

int sysfs_expect(const struct sysfs_dir *dir, const char *name, const char *value,
		 struct cst_error **error)
{
	char kept[SYSFS_VALUE_SIZE];

	if (sysfs_read(dir, name, kept, error) < 0)
		return -1;
	if (strcmp(kept, value) != 0)
		return error_set(error, CST_ERROR_NOT_APPLIED,
				 "%s: %s should be %s, but the kernel kept %s", sysfs_name(dir),
				 name, value, kept);
	return 0;
}

int sysfs_set(const struct sysfs_dir *dir, const char *name, const char *value,
	      struct cst_error **error)
{
	if (sysfs_write(dir, name, value, error) < 0)
		return -1;
	return sysfs_expect(dir, name, value, error);
}

int sysfs_set_number(const struct sysfs_dir *dir, const char *name, uint64_t number,
		     struct cst_error **error)
{
	char value[SYSFS_VALUE_SIZE];

	snprintf(value, sizeof(value), "0x%" PRIx64, number);
	return sysfs_set(dir, name, value, error);
}

DIR *sysfs_list(const struct sysfs_dir *dir, const char *name)
{
	cleanup_close int fd = sysfs_open(dir, name, O_RDONLY | O_DIRECTORY);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		take_fd(&fd);
	return listing;
}

const char *sysfs_next(DIR *listing)
{
	const struct dirent *entry;

	while ((entry = readdir(listing)))
		if (entry->d_name[0] != '.')
			return entry->d_name;
	return NULL;
}
