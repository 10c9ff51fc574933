/* SPDX-License-Identifier: Apache-2.0 */
/* Copies the chunks out of the AUX buffers, and finds the losses that the driver does not report.
 */
#include "common/util/hash-map.h"
#include "daemon/backend/perf-collector.h"
#include "daemon/backend/trace-scan.h"
#include "daemon/hw/clock.h"

enum { FINGERPRINT_SIZE = 256, COPY_SIZE = 64 << 10 };

/* A chunk can run over the end of the AUX buffer. Gives the size of its first part. */
static size_t first_part(const struct perf_ring *ring, const struct aux_chunk *chunk,
			 const uint8_t **bytes)
{
	size_t start = chunk->fragment.offset & (ring->aux_size - 1);

	*bytes = ring->aux + start;
	return MIN(chunk->fragment.size, ring->aux_size - start);
}

/*
 * A CPU that joins a shared sink just after the driver has stopped and saved it traces nothing,
 * and the driver later saves the old bytes once more.
 */
static bool is_repeat(struct perf_collector *collector, const struct aux_chunk *chunk)
{
	const struct perf_ring *ring = &collector->events.rings.items[chunk->source];
	struct last_chunk *last = &collector->last.items[chunk->fragment.buffer], before = *last;
	uint8_t head[FINGERPRINT_SIZE] = { 0 };
	size_t size = MIN(chunk->fragment.size, sizeof(head));

	for (size_t i = 0; i < size; i++)
		head[i] = ring->aux[(chunk->fragment.offset + i) & (ring->aux_size - 1)];
	*last = (struct last_chunk){ chunk->fragment.size, hash_bytes(head, size), chunk->source };
	return size && last->size == before.size && last->fingerprint == before.fingerprint &&
	       (last->source != before.source || chunk->was_shared);
}

/* From Linux 7, some file systems cannot write straight from an AUX buffer's mapping. */
static int copy_out(struct spool *spool, size_t sink, const uint8_t *bytes, size_t size,
		    struct cst_error **error)
{
	uint8_t copy[COPY_SIZE];

	if (spool->files.items[sink].fd < 0)
		return spool_write(spool, sink, bytes, size, error);
	for (size_t done = 0; done < size; done += COPY_SIZE) {
		size_t piece = MIN(size - done, COPY_SIZE);

		if (spool_write(spool, sink, memcpy(copy, bytes + done, piece), piece, error) < 0)
			return -1;
	}
	return 0;
}

static int drain_chunk(struct perf_collector *collector, struct aux_chunk chunk,
		       struct spool *spool, uint64_t joins_from, struct cst_error **error)
{
	const struct perf_ring *ring = &collector->events.rings.items[chunk.source];
	size_t sink = chunk.fragment.buffer;
	const uint8_t *bytes;
	size_t first = first_part(ring, &chunk, &bytes);

	if (is_repeat(collector, &chunk)) {
		collector->base.has_collided = true;
		spool_note_loss(spool, sink);
		return 0;
	}
	spool_expect(spool, sink, chunk.fragment.size);
	if (copy_out(spool, sink, bytes, first, error) < 0 ||
	    copy_out(spool, sink, ring->aux, chunk.fragment.size - first, error) < 0)
		return -1;
	chunk.fragment.wrapped |= sink_data_has_wrapped(bytes, first, 0);
	/* Two CPUs that leave a shared sink together can each leave the saving to the other. */
	if (chunk.was_unattended && !chunk.fragment.wrapped) {
		ssize_t starts = trace_count_starts(&collector->base, spool, sink, error);

		if (starts < 0)
			return -1;
		chunk.fragment.wrapped = (size_t)starts < chunk.starts;
		collector->base.has_collided |= chunk.fragment.wrapped;
	}
	return spool_end_fragment(spool, chunk.fragment, joins_from, error);
}

int perf_drain(struct collector *base, struct spool *spool, uint64_t joins_from,
	       struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	/* Without timestamps, only fragments keep the order of a thread that changes CPU. */
	joins_from = base->plan->has_timestamps ? MAX(joins_from, base->started) : NEVER;
	array_for_each(chunk, &collector->chunks.pending)
		if (drain_chunk(collector, *chunk, spool, joins_from, error) < 0)
			return -1;
	perf_release_chunks(collector);
	return 0;
}
