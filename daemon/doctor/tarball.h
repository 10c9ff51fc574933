/* SPDX-License-Identifier: Apache-2.0 */
/* Packs a folder as a .tar.gz. */
#pragma once

#include "common/util/error.h"

/* Writes the folder at @path to @fd, as @name. Its files are given no owner. */
int tarball_write(int fd, const char *path, const char *name, struct cst_error **error);
