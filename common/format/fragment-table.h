/* SPDX-License-Identifier: Apache-2.0 */
/* A manifest's fragments as a binary file, where there are so many that YAML would be slow to read.
 */
#pragma once

#include "common/format/manifest.h"

#define FRAGMENT_TABLE_FILE "fragments.table"

enum { MOST_FRAGMENTS_IN_YAML = 4096 };

int fragment_table_write(const struct manifest *manifest, int fd, struct cst_error **error);
/* Appends the fragments that @manifest says are in the table. */
int fragment_table_read(struct manifest *manifest, const char *path, struct cst_error **error);
