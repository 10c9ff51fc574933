/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers the bytes that each ring gave, and the AUX records that say where its runs lie. */
#include "decoder/input/perf/reader.h"

enum { PAYLOAD_HEADER_SIZE = 36, MAX_PADDING = 7 };

static struct ring *find_ring(struct perf_reader *reader, int32_t cpu, int32_t tid,
			      struct cst_error **error)
{
	struct hash_entry *entry = hash_map_put(&reader->ring_indexes, cpu, cpu < 0 ? tid : 0);

	if (reader->ring_indexes.count > MAX_RINGS) {
		perf_refuse_excess("AUX buffers", MAX_RINGS, error);
		return NULL;
	}
	if (entry && !entry->number &&
	    array_append(&reader->rings, (struct ring){ .cpu = cpu, .tid = tid }))
		entry->number = reader->rings.count;
	if (entry && entry->number)
		return &reader->rings.items[entry->number - 1];
	error_no_memory(error);
	return NULL;
}

struct ring *perf_ring_of(struct perf_reader *reader, int32_t cpu, int32_t tid,
			  struct cst_error **error)
{
	/* Without sample_id_all, a record does not say which ring it is from. */
	if (cpu < 0 && tid < 0 && reader->rings.count == 1)
		return reader->rings.items;
	if (reader->has_thread_rings || cpu < 0)
		return find_ring(reader, -1, tid, error);
	return find_ring(reader, cpu, -1, error);
}

int perf_take_payload(struct perf_reader *reader, struct span header, struct extent extent,
		      struct cst_error **error)
{
	struct payload payload = { span_u64(header, 8), extent };
	int32_t tid = (int32_t)span_u32(header, 28), cpu = (int32_t)span_u32(header, 32);
	struct ring *ring;

	if (header.size < PAYLOAD_HEADER_SIZE)
		return error_set(error, CST_ERROR_BAD_INPUT,
				 "AUXTRACE: its header size is %zu, too little for its fields",
				 header.size + RECORD_HEADER_SIZE);
	if (++reader->payload_count > MAX_SLICES)
		return perf_refuse_excess("AUXTRACE records", MAX_SLICES, error);
	ring = find_ring(reader, MAX(cpu, -1), tid, error);
	if (!ring)
		return -1;
	reader->has_thread_rings |= cpu < 0;
	return array_append(&ring->payloads, payload) ? 0 : error_no_memory(error);
}

int perf_take_slice(struct perf_reader *reader, const struct perf_record *record,
		    struct cst_error **error)
{
	struct slice slice = { .time_ns = record->trailer.time_ns,
			       .order = reader->slices.count,
			       .tid = record->trailer.tid,
			       .cpu = MAX(record->trailer.cpu, -1),
			       .flags = AUX_TRUNCATED };

	/* A slice with neither a size nor a flag only says that its CPU's unit was started. */
	if (record->type == RECORD_ITRACE_START) {
		if (slice.cpu < 0 || reader->slices.count >= MAX_SLICES / 2)
			return 0;
		slice.flags = 0;
	} else if (record->type == RECORD_LOST) {
		reader->lost_count += MAX(perf_parse_lost(record), 1U);
	} else {
		const struct aux_record aux = perf_parse_aux(record);

		slice.position = aux.position;
		slice.size = aux.size;
		slice.flags = aux.flags;
	}
	if (reader->slices.count >= MAX_SLICES)
		return perf_refuse_excess("AUX records", MAX_SLICES, error);
	return array_append(&reader->slices, slice) ? 0 : error_no_memory(error);
}

/* Cuts from each payload what the next one repeats: its padding, or the overlap of snapshots. */
static void settle_payloads(struct ring *ring)
{
	struct payload *payloads = ring->payloads.items;

	for (size_t i = 0; i < ring->payloads.count; i++) {
		uint64_t end;

		ring->is_disordered |=
			__builtin_add_overflow(payloads[i].position, payloads[i].extent.size, &end);
		if (i &&
		    (payloads[i].position < payloads[i - 1].position ||
		     end + MAX_PADDING < payloads[i - 1].position + payloads[i - 1].extent.size))
			ring->is_disordered = true;
	}
	for (size_t i = 1; i < ring->payloads.count && !ring->is_disordered; i++)
		payloads[i - 1].extent.size = MIN(payloads[i - 1].extent.size,
						  payloads[i].position - payloads[i - 1].position);
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

static int settle_slices(struct perf_reader *reader, struct cst_error **error)
{
	array_sort(&reader->slices, compare_slices);
	array_for_each(slice, &reader->slices) {
		struct ring *ring;

		if (!slice->size && !slice->flags)
			continue;
		if (!(ring = perf_ring_of(reader, slice->cpu, slice->tid, error)))
			return -1;
		ring->is_raw |= (slice->flags & AUX_RAW) != 0;
		if (!slice->size)
			continue;
		ring->has_slices = true;
		ring->is_disordered |= slice->position < ring->position;
		ring->position = slice->position;
	}
	return 0;
}

int perf_settle_rings(struct perf_reader *reader, struct cst_error **error)
{
	bool is_any_raw = false;

	if (settle_slices(reader, error) < 0)
		return -1;
	array_for_each(ring, &reader->rings)
		is_any_raw |= ring->is_raw;
	array_for_each(ring, &reader->rings) {
		ring->position = 0;
		ring->is_raw |= is_any_raw && !ring->has_slices;
		settle_payloads(ring);
		if (ring->is_disordered)
			capture_warn(
				reader->capture,
				"%s: AUX offsets go backwards, so the trace is not cut into runs",
				reader->name);
	}
	return 0;
}
