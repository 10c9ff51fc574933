/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How often each range of code ran and each branch was taken, over any number of captures. Images
 * are indexes into the catalog, and offsets are within the image's bytes.
 */
#pragma once

#include <cstrace/decoder.h>

#include "decoder/analysis/catalog.h"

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

struct counts;

/* Edges cost time, and stay empty without @wants_edges. @catalog must outlive the result. */
struct counts *counts_new(struct catalog *catalog, bool wants_edges, struct cst_error **error);
void counts_free(struct counts *counts);
DEFINE_CLEANUP(struct counts *, counts_free)

int counts_feed(struct counts *counts, const struct cst_record *records, size_t count,
		struct cst_error **error);
/* Adds what was fed from @decoder to the tables. Another capture's records may follow. */
int counts_end_capture(struct counts *counts, const struct cst_decoder *decoder,
		       struct cst_error **error);
const struct count_tables *counts_tables(const struct counts *counts);
