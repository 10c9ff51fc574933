/* SPDX-License-Identifier: Apache-2.0 */
/* Attribute files. Every path is relative to a root directory, which is "/" outside tests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* Longer than any attribute that cstrace reads. */
#define SYSFS_VALUE_SIZE 256

struct sysfs_dir {
	int root;
	const char *path; /* such as "sys/bus/coresight/devices/etm0" */
};

/* The only two functions that reach an attribute. A failure keeps the driver's errno. */
int sysfs_read(const struct sysfs_dir *dir, const char *name, char value[SYSFS_VALUE_SIZE],
	       struct cst_error **error);
int sysfs_write(const struct sysfs_dir *dir, const char *name, const char *value,
		struct cst_error **error);

bool sysfs_has(const struct sysfs_dir *dir, const char *name);
bool sysfs_can_write(const struct sysfs_dir *dir, const char *name);
/* Decimal, or hexadecimal after 0x. */
int sysfs_read_number(const struct sysfs_dir *dir, const char *name, uint64_t *number,
		      struct cst_error **error);
/* @fallback if the attribute is absent or unreadable. */
uint64_t sysfs_number_or(const struct sysfs_dir *dir, const char *name, uint64_t fallback);
/* Fails with CST_ERROR_NOT_APPLIED, and both values, unless the attribute reads as @value. */
int sysfs_expect(const struct sysfs_dir *dir, const char *name, const char *value,
		 struct cst_error **error);
/* Writes, then reads back. */
int sysfs_set(const struct sysfs_dir *dir, const char *name, const char *value,
	      struct cst_error **error);
/* Opens the folder @name of @dir; "." is @dir itself. NULL with errno set on failure. */
DIR *sysfs_list(const struct sysfs_dir *dir, const char *name);
/* The next name that does not start with a dot, or NULL. */
const char *sysfs_next(DIR *listing);
