/* SPDX-License-Identifier: Apache-2.0 */
/* A look at drained trace that needs no code: who ran, and when. */
#pragma once

#include "daemon/backend/collector.h"
#include "decoder/protocol/element.h"

struct sighting {
	const struct element *element;
	int32_t tid; /* or TID_UNKNOWN */
	bool is_user;
};

/* Returns false when it has seen enough. */
typedef bool scan_visitor(void *context, const struct sighting *sighting);

/* Shows @visit the trace of the plan's source @index, in order. */
int trace_scan(const struct collector *collector, const struct spool *spool, size_t index,
	       scan_visitor *visit, void *context, struct cst_error **error);

/* How often a unit was switched on, within the fragment that the sink has not yet ended. */
ssize_t trace_count_starts(const struct collector *collector, const struct spool *spool,
			   size_t sink, struct cst_error **error);

static inline bool element_shows_instructions(const struct element *element)
{
	return (element->kind == ELEMENT_FLOW && element->count) ||
	       element->kind == ELEMENT_EXCEPTION;
}
