/* SPDX-License-Identifier: Apache-2.0 */
/* Range and branch counts. Images are indexes into the registry; offsets are within their bytes. */
#pragma once

#include <stdint.h>

#include "common/util/array.h"

/* Ranges can overlap, since flow can enter code anywhere: an instruction's count is their sum. */
struct range_count {
	uint32_t image;
	uint64_t offset;
	uint64_t runs; /* how often all of it ran */
	uint64_t taken; /* of those, how often its last instruction was a branch and was taken */
	uint16_t size;
	uint8_t instruction_count;
	uint8_t last_size; /* the last instruction is at offset + size - last_size */
	uint8_t isa; /* enum cst_isa */
	uint8_t flags; /* of the last instruction: enum cst_range_flag, less CST_RANGE_TAKEN */
};

/* A taken branch. Exceptions and their returns are not edges, and none crosses a gap. */
struct edge_count {
	uint32_t from_image, to_image;
	uint64_t from, to; /* the branch instruction, and its target */
	uint64_t count;
	uint8_t flags; /* of the branch */
};

/* Each is sorted by image and offset, and holds nothing twice. */
struct count_tables {
	ARRAY(struct range_count) ranges;
	ARRAY(struct edge_count) edges;
};

/* After entries were appended: sorts each table, and adds up those that are the same. */
void count_tables_merge(struct count_tables *tables);
