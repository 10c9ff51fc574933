/* SPDX-License-Identifier: Apache-2.0 */
/* The AUX buffers: how large they are, and when their room is given back to the kernel. */
#include "daemon/backend/perf-collector.h"
#include "daemon/hw/clock.h"

enum {
	SMALLEST_BUFFER = 128 << 10,
	/* A sink with memory of its own fills its AUX buffer a little at each context switch. */
	SMALL_SINK_BUFFER = 4 << 20,
	MAX_RING_CHUNKS = 16384,
	HALF_OF_BUFFER = 0, /* as a watermark, whatever size the buffer turns out to have */
};

static const struct plan_sink *sink_of(const struct perf_collector *collector, size_t source)
{
	const struct plan *plan = collector->base.plan;

	return &plan->sinks.items[plan->sources.items[source].sink];
}

static bool has_trbe(const struct perf_collector *collector, size_t source)
{
	return sink_of(collector, source)->device->kind == DEVICE_TRBE;
}

static uint64_t wanted_size(const struct perf_collector *collector, const struct plan_sink *sink)
{
	uint64_t size = sink->is_resizable ? sink->size : SMALL_SINK_BUFFER;

	while (size < sink->size)
		size *= 2;
	return MIN(size, collector->size_limit ?: size);
}

/* A TRBE loses a little at each watermark, so it has one only where nothing else empties it. */
uint32_t perf_watermark(const struct perf_collector *collector, size_t index)
{
	const struct plan *plan = collector->base.plan;
	const struct plan_sink *sink = &plan->sinks.items[index];
	bool is_watched = sink_is_watched(plan, index);

	if (sink->device->kind == DEVICE_TRBE)
		return is_watched && collector->base.drains_are_paused ? sink->size
								       : HALF_OF_BUFFER;
	return is_watched || plan->request->ring ? wanted_size(collector, sink) / 8 * 7
						 : wanted_size(collector, sink) / 8;
}

/*
 * In the kernel's overwrite mode, cores that must start a TRBE on a page boundary fail to start it.
 * So a TRBE's buffer is always writable, and a ring is kept by releasing trace that is unread.
 */
static int map_all(struct perf_collector *collector, struct cst_error **error)
{
	struct collector *base = &collector->base;

	array_for_each(ring, &collector->events.rings)
		perf_ring_unmap_aux(ring);
	array_for_each(sink, &collector->chunks.sinks)
		sink->is_measured = sink->has_given_trace = false;
	/* An ETR that cannot have the AUX buffer's size falls back to this one, and halves it. */
	for (size_t sink = 0; sink < base->plan->sinks.count; sink++)
		if (trace_path_offer_size(base->trace_path, sink, error) < 0)
			return -1;
	for (size_t i = 0; i < base->plan->sources.count; i++)
		if (perf_ring_map_aux(&collector->events.rings.items[i],
				      wanted_size(collector, sink_of(collector, i)),
				      collector->chunks.overwrites && !has_trbe(collector, i),
				      error) < 0)
			return -1;
	return 0;
}

/* They shrink together, or the first CPU would leave the others nothing. */
static bool shrink(struct perf_collector *collector)
{
	const struct plan *plan = collector->base.plan;
	uint64_t largest = 0;

	array_for_each(sink, &plan->sinks)
		largest = MAX(largest, wanted_size(collector, sink));
	if (largest <= SMALLEST_BUFFER)
		return false;
	collector->size_limit = largest / 2;
	for (size_t i = 0; i < plan->sinks.count; i++)
		if (plan->sinks.items[i].is_resizable)
			trace_path_note_size(collector->base.trace_path, i, largest / 2);
	return true;
}

int perf_map_buffers(struct perf_collector *collector, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;

	while (map_all(collector, &cause) < 0) {
		if (!shrink(collector)) {
			error_hint(&cause,
				   "run it as root, or trace fewer CPUs with --cpu; the driver "
				   "also says this when it has no path to a sink");
			return error_move(error, &cause);
		}
		error_clear(&cause);
	}
	return 0;
}

/* Forgets the chunks that the kernel has written over, and every older one of their sinks. */
static void drop_overwritten(struct perf_collector *collector)
{
	struct aux_chunks *chunks = &collector->chunks;
	size_t count = chunks->pending.count, first = count;
	cpu_set_t cut_sinks;

	CPU_ZERO(&cut_sinks);
	for (size_t i = count; i-- > 0;) {
		struct aux_chunk chunk = chunks->pending.items[i];
		const struct perf_ring *ring = &collector->events.rings.items[chunk.source];
		uint64_t oldest = MAX(perf_ring_aux_head(ring), ring->aux_size) - ring->aux_size;
		uint64_t end = chunk.fragment.offset + chunk.fragment.size;

		if (CPU_ISSET(chunk.fragment.buffer, &cut_sinks))
			continue;
		if (count - first >= MAX_RING_CHUNKS / 2 && count > MAX_RING_CHUNKS)
			oldest = UINT64_MAX;
		if (chunk.fragment.size && chunk.fragment.offset < oldest) {
			chunk.fragment.offset = MIN(oldest, end);
			chunk.fragment.size = end - chunk.fragment.offset;
			chunk.fragment.wrapped = true;
			CPU_SET(chunk.fragment.buffer, &cut_sinks);
		}
		chunks->pending.items[--first] = chunk;
	}
	if (first)
		memmove(chunks->pending.items, chunks->pending.items + first,
			(count - first) * sizeof(struct aux_chunk));
	chunks->pending.count -= first;
}

static void release_room(struct perf_collector *collector, size_t source)
{
	collector->chunks.sources.items[source].backlog = 0;
	perf_ring_release_aux(&collector->events.rings.items[source],
			      collector->chunks.sources.items[source].end);
}

/* The driver does not say what size it gave an ETR. The register does, once the ETR has run. */
static void measure_etrs(struct perf_collector *collector)
{
	const struct plan *plan = collector->base.plan;

	for (size_t i = 0; i < plan->sinks.count; i++) {
		const struct device *device = plan->sinks.items[i].device;
		struct aux_sink *sink = &collector->chunks.sinks.items[i];

		if (device->kind != DEVICE_ETR || sink->is_measured ||
		    !(sink->has_given_trace || sink_is_running(device)))
			continue;
		trace_path_note_size(collector->base.trace_path, i, sink_memory_size(device));
		sink->is_measured = true;
	}
}

int perf_read_records(struct perf_collector *collector, struct cst_error **error)
{
	uint64_t until = now_ns();
	struct ring_record next;

	while (perf_set_next(&collector->events, until, &next))
		if (!aux_chunks_add(&collector->chunks, next.ring - collector->events.rings.items,
				    &next.record))
			return error_no_memory(error);
	measure_etrs(collector);
	if (!collector->chunks.overwrites)
		return 0;
	drop_overwritten(collector);
	for (size_t i = 0; collector->base.plan->request->ring && i < collector->events.rings.count;
	     i++)
		if (has_trbe(collector, i))
			release_room(collector, i);
	return 0;
}

void perf_release_chunks(struct perf_collector *collector)
{
	collector->chunks.pending.count = 0;
	for (size_t i = 0; i < collector->events.rings.count; i++)
		release_room(collector, i);
}

int perf_empty_buffers(struct perf_collector *collector, struct cst_error **error)
{
	perf_release_chunks(collector);
	if (!perf_pass_trbe_ends(collector))
		return 0;
	if (perf_read_records(collector, error) < 0)
		return -1;
	if (!aux_chunks_finish(&collector->chunks))
		return error_no_memory(error);
	perf_release_chunks(collector);
	return 0;
}
