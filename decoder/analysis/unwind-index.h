/* SPDX-License-Identifier: Apache-2.0 */
/* The bounds of functions in a stripped ELF file, from the index of its unwind tables. */
#pragma once

#include <cstrace/image.h>

/* The sorted table in .eh_frame_hdr. */
struct unwind_index {
	const struct cst_image *image;
	const uint8_t *entries;
	uint32_t count; /* 0 if the image has no such table */
	uint64_t address; /* what the entries are relative to */
};

struct unwind_index unwind_index_open(const struct cst_image *image);
/* Finds the code around @offset that one unwind entry describes. Leaves the name NULL. */
bool unwind_index_find(const struct unwind_index *index, uint64_t offset,
		       struct cst_symbol *bounds);
