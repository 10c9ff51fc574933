/* SPDX-License-Identifier: Apache-2.0 */
/* What one drain gave. It stays in memory, since nothing may wait for a disk during a pause. */
#pragma once

#include "daemon/backend/collector.h"
#include "daemon/process/hold.h"
#include "decoder/scrub/scrubber.h"

/* What is left of one source's part of a fragment, once strangers are out of it. */
struct batch_part {
	size_t fragment, source;
	byte_list bytes; /* framed as the sink's are */
	bool has_lost, has_failed;
};

struct trace_batch {
	struct spool spool; /* drain into this */
	ARRAY(struct batch_part) parts; /* in order; if there are any, the spool has no bytes */
	bool ends_in_loss;
	struct trace_batch *next; /* for a queue */
};

struct trace_batch *trace_batch_new(const struct plan *plan, struct cst_error **error);
void trace_batch_free(struct trace_batch *batch);
DEFINE_CLEANUP(struct trace_batch *, trace_batch_free)

/* A new batch with only the trace of @roster's threads. A @hold shares the work out. */
struct trace_batch *trace_batch_scrub(const struct trace_batch *batch,
				      const struct collector *collector,
				      const struct roster *roster, const struct trace_clock *clock,
				      struct hold *hold, struct cst_error **error);
/* Drops the trace, and notes that as a loss. */
void trace_batch_discard(struct trace_batch *batch);
uint64_t trace_batch_size(const struct trace_batch *batch);
/* Appends the trace and its losses to @spool. */
int trace_batch_write(const struct trace_batch *batch, struct spool *spool,
		      struct cst_error **error);
