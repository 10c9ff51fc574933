/* SPDX-License-Identifier: Apache-2.0 */
/* What an ELF file's .eh_frame tells: where functions lie, and where thrown exceptions land. */
#pragma once

#include <cstrace/image.h>

#include "common/util/array.h"

/* Link addresses. */
struct unwind_entry {
	uint64_t start, size;
	uint64_t handlers; /* the table of landing pads, or 0 */
};

/* Zero it and set @image. It is read on first use, and is empty if memory has run out. */
struct unwind_index {
	const struct cst_image *image;
	bool is_read;
	ARRAY(struct unwind_entry) entries;
};

/* Finds the code around @offset that one entry describes. Leaves the name NULL. */
bool unwind_index_find(struct unwind_index *index, uint64_t offset, struct cst_symbol *bounds);
/* Whether an exception thrown through the call at @call goes on at @pad. Both are offsets. */
bool unwind_index_lands(struct unwind_index *index, uint64_t call, uint64_t pad);
void unwind_index_release(struct unwind_index *index);
