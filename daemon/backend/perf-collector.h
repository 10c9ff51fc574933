/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of the perf back end, for the files that make it up. */
#pragma once

#include "daemon/backend/aux-chunks.h"
#include "daemon/hw/perf-event.h"

struct last_chunk {
	uint64_t size, fingerprint;
	size_t source;
};

struct perf_collector {
	struct collector base;
	struct perf_set events; /* its rings are in the order of the plan's sources */
	struct aux_chunks chunks;
	ARRAY(struct last_chunk) last; /* by sink */
	uint64_t size_limit; /* on an AUX buffer, once the kernel has refused a larger one */
};

/* perf-buffers.c */

/* After how many bytes in its AUX buffer an event of sink @index wakes the reader. */
uint32_t perf_watermark(const struct perf_collector *collector, size_t index);
/* Gives each ring its AUX buffer, as large as the kernel allows. */
int perf_map_buffers(struct perf_collector *collector, struct cst_error **error);
/* Takes in what the kernel has reported so far. */
int perf_read_records(struct perf_collector *collector, struct cst_error **error);
/* Forgets the chunks, and lets the kernel reuse their room. */
void perf_release_chunks(struct perf_collector *collector);
/* The same while the events are off, and before they are switched on again. */
int perf_empty_buffers(struct perf_collector *collector, struct cst_error **error);

/* perf-trbe.c */

/* Takes each TRBE that is near its buffer's end past it. True if that left trace to discard. */
bool perf_pass_trbe_ends(struct perf_collector *collector);

/* perf-fill.c */
int perf_check(struct collector *base, struct fill *fill, struct cst_error **error);

/* perf-drain.c */
int perf_drain(struct collector *base, struct spool *spool, uint64_t joins_from,
	       struct cst_error **error);
