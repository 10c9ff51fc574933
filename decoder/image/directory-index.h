/* SPDX-License-Identifier: Apache-2.0 */
/* Every file below an --image-dir, read only when no likely name gives the image. */
#pragma once

#include "common/util/array.h"

struct indexed_file {
	char *path;
	char *build_id; /* empty for none */
};

struct directory_index {
	char *path;
	bool is_read;
	ARRAY(struct indexed_file) files; /* in order of name */
};

/* Does nothing the second time. What cannot be read is left out. */
void directory_index_read(struct directory_index *index);
void directory_index_free(struct directory_index *index);
