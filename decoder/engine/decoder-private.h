/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "decoder/engine/fault-list.h"
#include "decoder/engine/worker-pool.h"

struct cst_decoder {
	const struct cst_capture *capture;
	struct chunk_index chunks;
	struct source_decoder *sources; /* by source */
	ARRAY(struct source_decoder *) selected;
	ARRAY(struct source_decoder *)
	heap; /* those with records left; the next to be read comes first */
	struct worker_pool *pool; /* NULL for one thread */
	struct fault_list faults;
	bool has_failed;
	struct worker_scratch scratch;
	struct block_table blocks;
};
