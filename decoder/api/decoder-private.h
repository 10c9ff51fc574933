/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "decoder/api/crew.h"
#include "decoder/api/fault-list.h"

struct cst_decoder {
	const struct cst_capture *capture;
	struct chunk_index chunks;
	struct lane *lanes; /* by source */
	ARRAY(struct lane *) selected;
	ARRAY(struct lane *) heap; /* those with records left; the next to be read comes first */
	struct crew *crew; /* NULL for one thread */
	struct fault_list faults;
	bool has_failed;
	struct workbench bench;
	struct block_table blocks;
};

void totals_add(struct cst_totals *sum, const struct cst_totals *more);
