/* SPDX-License-Identifier: Apache-2.0 */
/* Shares each cycle count out among the instructions that it covers, for some functions' blocks. */
#pragma once

#include "decoder/analysis/function-filter.h"

/* Zero it and start @filter. */
struct block_cycles {
	struct function_filter filter;
	ARRAY(struct cycle_source) sources;
	ARRAY(double) cycles; /* by block: of each of its instructions */
	uint64_t instructions;
	bool has_cycles;
};

int block_cycles_feed(struct block_cycles *cycles, const struct cst_record *records, size_t count,
		      struct cst_error **error);
void block_cycles_release(struct block_cycles *cycles);
