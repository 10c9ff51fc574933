/* SPDX-License-Identifier: Apache-2.0 */
/* What one source produced from a stretch of its trace. A zeroed one is empty. */
#pragma once

#include <cstrace/decoder.h>

#include "common/util/array.h"

/* The detail of a gap that only an image from the user can fill. */
extern const char unmapped_detail[];

/* From record @index on, the source's place among the others is @key. */
struct merge_mark {
	size_t index;
	uint64_t key;
};

struct batch_event {
	struct cst_event event;
	size_t index; /* of its record */
};

struct batch {
	ARRAY(struct cst_record) records;
	ARRAY(struct batch_event) events;
	ARRAY(struct merge_mark) marks;
	struct cst_totals totals;
	bool has_hidden; /* the selection left some flow out */
};

void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
/* Points the records at their events, once nothing more is to be added. */
void batch_seal(struct batch *batch);

void totals_add(struct cst_totals *sum, const struct cst_totals *more);

/* The last context of @source among the first @count records of a sealed batch, or NULL. */
const struct cst_context *batch_last_context(const struct batch *batch, uint16_t source,
					     size_t count);

/* False when memory runs out. */
static inline bool batch_mark(struct batch *batch, uint64_t key)
{
	return array_append(&batch->marks, (struct merge_mark){ batch->records.count, key });
}
