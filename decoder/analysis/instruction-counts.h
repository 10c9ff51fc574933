/* SPDX-License-Identifier: Apache-2.0 */
/* How often each instruction of one image ran. */
#pragma once

#include "decoder/analysis/counts.h"
#include "decoder/analysis/target-binary.h"

struct instruction_count {
	uint64_t offset;
	uint64_t runs, taken;
};

/* In order of offset. Those that never ran are absent. */
typedef ARRAY(struct instruction_count) instruction_counts;

int instruction_counts_add_up(instruction_counts *counts, const struct count_tables *tables,
			      const struct target_binary *target, struct cst_error **error);
/* With zero counts if it never ran. */
struct instruction_count instruction_counts_at(const instruction_counts *counts, uint64_t offset);

static inline uint64_t range_last(const struct range_count *range)
{
	return range->offset + range->size - range->last_size;
}
