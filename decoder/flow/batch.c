/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/flow/batch.h"

#include "common/util/sorted.h"

void batch_clear(struct batch *batch)
{
	batch->records.count = batch->events.count = batch->marks.count = 0;
	batch->totals = (struct cst_totals){ 0 };
	batch->has_hidden = false;
}

void batch_free(struct batch *batch)
{
	array_free(&batch->records);
	array_free(&batch->events);
	array_free(&batch->marks);
}

void batch_seal(struct batch *batch)
{
	array_for_each(entry, &batch->events)
		batch->records.items[entry->index].event = &entry->event;
}

void totals_add(struct cst_totals *sum, const struct cst_totals *more)
{
	sum->bytes += more->bytes;
	sum->syncs += more->syncs;
	sum->instructions += more->instructions;
	sum->messages += more->messages;
	for (int i = 0; i < CST_GAP_REASON_COUNT; i++)
		sum->gaps[i] += more->gaps[i];
}

const struct cst_context *batch_last_context(const struct batch *batch, uint16_t source,
					     size_t count)
{
	const struct batch_event *events = batch->events.items;

	for (size_t at = PARTITION_POINT(i, batch->events.count, events[i].index < count); at--;) {
		const struct cst_record *record = &batch->records.items[events[at].index];

		if (record->kind == CST_RECORD_CONTEXT && record->source == source)
			return &events[at].event.context;
	}
	return NULL;
}
