/* SPDX-License-Identifier: Apache-2.0 */
/* The code of which a trace can say that it never ran. Filters keep the rest out of sight. */
#pragma once

#include "decoder/analysis/instruction-counts.h"

/* Zero it and set the pointers. */
struct traced_ranges {
	const struct cst_registry *registry;
	const struct target_binary *target;
	const instruction_counts *counts;
	bool is_unknown; /* a filter has no bounds in the code, or the capture lacks them */
	struct hash_map whole_functions; /* by offset: seen from their entry to a return */
};

int traced_ranges_find(struct traced_ranges *traced, const struct count_tables *tables,
		       struct cst_error **error);
bool traced_ranges_holds(const struct traced_ranges *traced, uint64_t offset);
