/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Makes sense of the cs_etm PMU's records. Whenever a sink's last user stops, the driver moves what
 * the sink holds, of any CPU, into that one CPU's AUX buffer: a chunk.
 */
#pragma once

#include "common/format/perf-records.h"
#include "daemon/backend/collector.h"

struct aux_chunk {
	struct manifest_fragment fragment; /* its offset is a position in the AUX buffer */
	size_t source; /* whose buffer holds it */
	size_t starts; /* how often a unit was started for it */
	bool was_shared; /* a CPU may have begun to write before another had finished */
	bool was_unattended; /* at some point none was writing, and the driver saved nothing */
};

struct aux_sink {
	struct aux_chunk next; /* as far as it is known */
	uint64_t last_end; /* the moment of the last chunk */
	uint64_t busy_since; /* while @next has starts */
	cpu_set_t users;
	int last_saver; /* the CPU that got the last chunk, plus one */
	bool has_given_trace, is_measured; /* since its buffers were mapped */
};

struct aux_source {
	uint64_t end; /* the position after its last chunk */
	uint64_t backlog; /* bytes that await draining */
	int32_t last_tid; /* in the collector's switches, or 0 */
	bool has_announced; /* its trace ID */
};

/* Zero it, and set the first two. */
struct aux_chunks {
	struct collector *collector;
	bool overwrites;
	ARRAY(struct aux_sink) sinks;
	ARRAY(struct aux_source) sources;
	ARRAY(struct aux_chunk) pending; /* in order */
	uint64_t stop_began; /* or 0 while the events are on */
	bool was_disabled; /* the kernel has switched an event off, after a loss */
};

bool aux_chunks_init(struct aux_chunks *chunks);
void aux_chunks_free(struct aux_chunks *chunks);
/* Takes a record from the ring of the plan's @source. False when memory runs out. */
bool aux_chunks_add(struct aux_chunks *chunks, size_t source, const struct perf_record *record);
/* Every event has been disabled, and every record taken. */
bool aux_chunks_finish(struct aux_chunks *chunks);
