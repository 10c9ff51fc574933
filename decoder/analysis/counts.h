/* SPDX-License-Identifier: Apache-2.0 */
/* How often each range ran and each branch was taken, over any number of captures. */
#pragma once

#include <cstrace/decoder.h>
#include <cstrace/registry.h>

#include "common/util/error.h"
#include "common/util/hash-map.h"
#include "decoder/analysis/count-tables.h"

struct counts;

/* Edges cost time, and stay empty without @wants_edges. @registry must outlive the result. */
struct counts *counts_new(struct cst_registry *registry, bool wants_edges,
			  struct cst_error **error);
void counts_free(struct counts *counts);
DEFINE_CLEANUP(struct counts *, counts_free)

/* Has @decoder give paths, which are quicker to count. */
void counts_allow_paths(struct counts *counts, struct cst_decoder *decoder);
int counts_feed(struct counts *counts, const struct cst_record *records, size_t count,
		struct cst_error **error);
/* Adds what was fed from @decoder to the tables. Another capture's records may follow. */
int counts_end_capture(struct counts *counts, const struct cst_decoder *decoder,
		       struct cst_error **error);
const struct count_tables *counts_tables(const struct counts *counts);
