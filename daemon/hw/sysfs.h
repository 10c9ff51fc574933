/* SPDX-License-Identifier: Apache-2.0 */
/* Attribute files. Every path is relative to a root directory, which is "/" outside tests. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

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
/* Writes, then reads back. A number is written in hexadecimal. */
int sysfs_set(const struct sysfs_dir *dir, const char *name, const char *value,
	      struct cst_error **error);
int sysfs_set_number(const struct sysfs_dir *dir, const char *name, uint64_t number,
		     struct cst_error **error);
/* Opens the folder @name of @dir; "." is @dir itself. NULL with errno set on failure. */
DIR *sysfs_list(const struct sysfs_dir *dir, const char *name);
/* The next name that does not start with a dot, or NULL. */
const char *sysfs_next(DIR *listing);
/* Where the link @name points. False if it is no link. */
bool sysfs_read_link(const struct sysfs_dir *dir, const char *name, char target[PATH_MAX]);
/* As openat(2), for the nodes in /dev and for folders. */
int sysfs_open(const struct sysfs_dir *dir, const char *name, int flags);
/* The last part of the path, for messages. */
const char *sysfs_name(const struct sysfs_dir *dir);
