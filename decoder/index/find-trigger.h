/* SPDX-License-Identifier: Apache-2.0 */
/* Where in the trace a capture's trigger fired. */
#pragma once

#include "decoder/index/index.h"

/* Gives the position after the thread's last instruction there, and returns its source or -1. */
int index_find_trigger(const struct cst_index *index, struct cst_decoder *decoder,
		       cst_position *position, struct cst_error **error);

/* The context of @record, in the batch from @first that @decoder has just read back. */
static inline struct cst_context index_context_of(const struct cst_decoder *decoder,
						  const struct cst_record *first,
						  const struct cst_record *record)
{
	struct cst_context known;

	while (record > first && record->kind != CST_RECORD_CONTEXT)
		record--;
	if (record->kind == CST_RECORD_CONTEXT)
		return record->event->context;
	return cst_decoder_context(decoder, first->source, &known)
		       ? known
		       : (struct cst_context){ .pid = -1, .tid = -1 };
}
