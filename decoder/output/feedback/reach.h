/* SPDX-License-Identifier: Apache-2.0 */
/* The code of which a trace can say that it never ran. Filters keep the rest out of sight. */
#pragma once

#include "decoder/output/feedback/instruction-counts.h"

/* Zero it and set the pointers. */
struct reach {
	const struct catalog *catalog;
	const struct subject *subject;
	const instruction_counts *counts;
	bool is_unknown; /* a filter has no bounds in the code, or the capture lacks them */
	struct hash_map whole_functions; /* by offset: seen from their entry to a return */
};

int reach_find(struct reach *reach, const struct count_tables *tables, struct cst_error **error);
bool reach_holds(const struct reach *reach, uint64_t offset);
