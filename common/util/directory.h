/* SPDX-License-Identifier: Apache-2.0 */
/* Directories, by descriptor, for code that may run as root where other users can write. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

/*
 * Opens the directory that holds @path, or would, and gives its last part as a new string, which
 * is not a link. Follows only links that belong to root or to this user.
 */
int directory_open_parent(const char *path, char **name, struct cst_error **error);

/* Opens a directory within @parent, and never a link. Sets errno. */
int directory_open(int parent, const char *name);
/* The same, for directory_next(). "." lists @parent itself. */
DIR *directory_list(int parent, const char *name);
/* The next name other than . and .., or NULL. @list may be NULL. */
const char *directory_next(DIR *list);

/* Removes a file, a link, or a directory and all in it. Sets errno. */
int directory_remove_tree(int parent, const char *name);

/* Whether @path is @root or lies below it, with links resolved. False if either is NULL or missing.
 */
bool path_is_within(const char *path, const char *root);
