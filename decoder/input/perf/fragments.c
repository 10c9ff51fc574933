/* SPDX-License-Identifier: Apache-2.0 */
/* Cuts each ring's bytes into fragments where its AUX records say, and marks what was lost. */
#include <inttypes.h>

#include "common/util/sorted.h"
#include "decoder/frame/deframer.h"
#include "decoder/input/perf/reader.h"

/* The last run that was taken from a sink, and the CPU whose ring it went to. */
struct saved_run {
	size_t fragment;
	int32_t cpu;
	bool is_known;
};

struct cutter {
	struct perf_reader *reader;
	struct hash_map
		drained; /* for each buffer, the moment at which its sink was last emptied */
	uint64_t trace_begin;
	uint64_t unclaimed_bytes, repeat_count;
	bool has_runs;
	ARRAY(struct saved_run) last_runs; /* by buffer */
	/* The latest start of a unit, and the latest on any other CPU than that one's. */
	int32_t start_cpu;
	uint64_t start_time, other_start_time;
};

/* Part of a ring's stream, and what is known of all the fragments that it gives. */
struct ring_stretch {
	struct ring *ring;
	uint64_t start, end;
	struct fragment fragment;
};

static struct fragment *last_fragment(struct cst_capture *capture)
{
	return &capture->fragments.items[capture->fragments.count - 1];
}

/* The first payload with bytes from @position on, if those start before @end. */
static const struct payload *seek(struct ring *ring, uint64_t position, uint64_t end)
{
	for (; ring->next_payload < ring->payloads.count; ring->next_payload++) {
		const struct payload *payload = &ring->payloads.items[ring->next_payload];

		if (payload->extent.size && payload->position + payload->extent.size > position)
			return MAX(payload->position, position) < end ? payload : NULL;
	}
	return NULL;
}

/* Adds a fragment of the bytes from the ring's position on, as far as they are unbroken. */
static int add_unbroken(struct cst_capture *capture, const struct ring_stretch *stretch,
			struct cst_error **error)
{
	struct ring *ring = stretch->ring;
	const struct payload *payload;

	if (capture_add_fragment(capture, &stretch->fragment, error) < 0)
		return -1;
	last_fragment(capture)->wrapped = ring->lost_older_trace;
	ring->lost_older_trace = false;
	while ((payload = seek(ring, ring->position, stretch->end)) &&
	       payload->position <= ring->position) {
		uint64_t skipped = ring->position - payload->position;
		struct extent part = { payload->extent.fd, payload->extent.offset + skipped,
				       MIN(payload->extent.size - skipped,
					   stretch->end - ring->position) };

		if (capture_add_extent(capture, part, error) < 0)
			return -1;
		ring->position += part.size;
	}
	return 0;
}

static int mark_truncated(struct cst_capture *capture, const struct fragment *model,
			  struct cst_error **error)
{
	if ((!capture->fragments.count || last_fragment(capture)->buffer != model->buffer) &&
	    capture_add_fragment(capture, model, error) < 0)
		return -1;
	last_fragment(capture)->truncated = true;
	return 0;
}

/* Moves on to @position over bytes that the file lacks. Snapshots leave bytes out by design. */
static int pass_missing(struct perf_reader *reader, const struct ring_stretch *stretch,
			uint64_t position, struct cst_error **error)
{
	struct ring *ring = stretch->ring;
	uint64_t size = position - ring->position;

	ring->position = position;
	if (!size)
		return 0;
	reader->missing_bytes += size;
	ring->lost_older_trace = reader->is_snapshot;
	return reader->is_snapshot ? 0 : mark_truncated(reader->capture, &stretch->fragment, error);
}

static int add_stretch(struct perf_reader *reader, const struct ring_stretch *stretch,
		       struct cst_error **error)
{
	struct ring *ring = stretch->ring;
	uint64_t alignment = ring->is_raw ? 1 : FRAME_SIZE;
	const struct payload *payload;

	ring->position = MAX(ring->position, stretch->start);
	while ((payload = seek(ring, ring->position, stretch->end))) {
		uint64_t start = MAX(payload->position, ring->position);

		/* Frames count from the start of the run, wherever the saved bytes begin. */
		start += MIN((stretch->start - start) % alignment, stretch->end - start);
		if (pass_missing(reader, stretch, start, error) < 0 ||
		    add_unbroken(reader->capture, stretch, error) < 0)
			return -1;
	}
	return pass_missing(reader, stretch, MAX(stretch->end, ring->position), error);
}

static int32_t thread_of(const struct perf_reader *reader, const struct ring *ring, int32_t running)
{
	if (ring->cpu < 0)
		return MAX(ring->tid, TID_UNKNOWN);
	if (ring->tid <= 0 && !reader->is_simpleperf)
		return TID_UNKNOWN;
	/* A task's event stops at each switch, but a shared sink also holds the other CPUs' tasks.
	 */
	return ring->is_raw && ring->tid > 0 && running > 0 ? running : reader->only_tid;
}

/* Without times, the records of different rings are in order only from round to round. */
static struct window widen_to_rounds(const struct perf_reader *reader, struct window window)
{
	const uint64_t *rounds = reader->rounds.items;
	size_t before = PARTITION_POINT(i, reader->rounds.count, rounds[i] < window.begin);
	size_t after = PARTITION_POINT(i, reader->rounds.count, rounds[i] < window.end) + 1;

	return (struct window){ before < 2 ? 0 : rounds[before - 2],
				after < reader->rounds.count ? rounds[after] + 1 : UINT64_MAX };
}

/* Describes the trace that @ring took since its last slice, up to @slice. */
static int describe(struct cutter *cutter, struct ring *ring, const struct slice *slice,
		    struct fragment *fragment, struct cst_error **error)
{
	struct perf_reader *reader = cutter->reader;
	int buffer = perf_buffer_of(reader, slice->cpu, ring->is_raw, error);
	struct window window = { ring->time_ns, slice->time_ns };

	if (buffer < 0)
		return -1;
	if (slice->size && !reader->lacks_times && perf_buffer_is_one_sink(reader, buffer)) {
		struct hash_entry *drained = hash_map_put(&cutter->drained, buffer, 0);

		if (!drained)
			return error_no_memory(error);
		window.begin = MAX(window.begin, drained->number);
		drained->number = slice->time_ns;
	}
	if (cutter->trace_begin < window.end)
		window.begin = MAX(window.begin, cutter->trace_begin);
	if (reader->lacks_times && reader->rings.count > 1)
		window = widen_to_rounds(reader, window);
	*fragment = (struct fragment){ .buffer = buffer,
				       .window = window,
				       .tid = thread_of(reader, ring, slice->tid) };
	return 0;
}

/* Bytes before @next that no AUX record claims are trace all the same, unless they are padding. */
static int add_unclaimed(struct cutter *cutter, struct ring *ring, const struct slice *next,
			 struct cst_error **error)
{
	enum { PADDED_TO = 8 };
	struct slice unclaimed = { .time_ns = next->time_ns, .tid = TID_UNKNOWN, .cpu = ring->cpu };
	struct cst_capture *capture = cutter->reader->capture;
	struct ring_stretch stretch = { .ring = ring, .end = next->position };
	const struct payload *payload;

	while ((payload = seek(ring, ring->position, stretch.end))) {
		uint64_t end = MIN(payload->position + payload->extent.size, stretch.end);
		bool follows_hole = payload->position > ring->position;

		ring->position = MAX(ring->position, payload->position);
		if (end - ring->position < PADDED_TO) {
			ring->position = end;
			continue;
		}
		ring->lost_older_trace |= follows_hole;
		if (describe(cutter, ring, &unclaimed, &stretch.fragment, error) < 0 ||
		    add_unbroken(capture, &stretch, error) < 0)
			return -1;
		cutter->unclaimed_bytes += last_fragment(capture)->size;
	}
	return 0;
}

static void note_unit_start(struct cutter *cutter, const struct slice *start)
{
	if (start->cpu != cutter->start_cpu)
		cutter->other_start_time = cutter->start_time;
	cutter->start_cpu = start->cpu;
	cutter->start_time = start->time_ns;
}

static int have_same_bytes(const struct cst_capture *capture, const struct fragment *a,
			   const struct fragment *b, struct cst_error **error)
{
	enum { PIECE_SIZE = 4096 };
	uint8_t first[PIECE_SIZE], second[PIECE_SIZE];

	for (uint64_t at = 0; at < a->size; at += PIECE_SIZE) {
		size_t size = MIN(a->size - at, (uint64_t)PIECE_SIZE);

		if (capture_read(capture, a, at, first, size, error) < 0 ||
		    capture_read(capture, b, at, second, size, error) < 0)
			return -1;
		if (memcmp(first, second, size) != 0)
			return 0;
	}
	return 1;
}

/*
 * A CPU that joins a shared sink just after the driver has stopped and saved it traces nothing, and
 * the driver later saves the old bytes once more. No flag says so. A loop can make the same bytes
 * twice too, so they count as a repeat only if a second CPU was using the sink.
 */
static int is_repeat(const struct cutter *cutter, const struct saved_run *before, int32_t cpu,
		     struct cst_error **error)
{
	struct cst_capture *capture = cutter->reader->capture;
	const struct fragment *earlier = &capture->fragments.items[before->fragment];
	uint64_t other = cpu == cutter->start_cpu ? cutter->other_start_time : cutter->start_time;

	if (!before->is_known || earlier->size != last_fragment(capture)->size ||
	    (before->cpu == cpu && (!other || other < earlier->window.begin)))
		return 0;
	return have_same_bytes(capture, earlier, last_fragment(capture), error);
}

/* Turns the last fragment, which is @slice's, into a loss if it is a repeat. */
static int drop_repeat(struct cutter *cutter, const struct slice *slice, struct cst_error **error)
{
	struct cst_capture *capture = cutter->reader->capture;
	struct fragment *fragment = last_fragment(capture);
	struct saved_run *last;
	int result;

	if (slice->cpu < 0 || slice->flags & AUX_RAW || !slice->size ||
	    fragment->size != slice->size)
		return 0;
	if (!array_extend_to(&cutter->last_runs, fragment->buffer + 1))
		return error_no_memory(error);
	last = &cutter->last_runs.items[fragment->buffer];
	result = is_repeat(cutter, last, slice->cpu, error);
	if (result > 0) {
		fragment->size = fragment->extent_count = 0;
		fragment->truncated = true;
		cutter->repeat_count++;
	} else {
		*last = (struct saved_run){ capture->fragments.count - 1, slice->cpu, true };
	}
	return MIN(result, 0);
}

static int add_slice(struct cutter *cutter, const struct slice *slice, struct cst_error **error)
{
	struct perf_reader *reader = cutter->reader;
	struct ring *ring = perf_ring_of(reader, slice->cpu, slice->tid, error);
	struct ring_stretch stretch = {
		ring, slice->position, slice->position + slice->size, { 0 }
	};
	bool is_cut = ring && slice->size && !ring->is_disordered;
	bool is_lossy = slice->flags & (AUX_TRUNCATED | AUX_PARTIAL | AUX_COLLISION);
	size_t count;

	if (!ring || (is_cut && add_unclaimed(cutter, ring, slice, error) < 0))
		return -1;
	if (!is_cut && !is_lossy)
		return 0;
	count = reader->capture->fragments.count;
	if (describe(cutter, ring, slice, &stretch.fragment, error) < 0 ||
	    (is_cut && add_stretch(reader, &stretch, error) < 0))
		return -1;
	if (reader->capture->fragments.count > count && drop_repeat(cutter, slice, error) < 0)
		return -1;
	if (is_cut)
		ring->time_ns = slice->time_ns;
	return is_lossy ? mark_truncated(reader->capture, &stretch.fragment, error) : 0;
}

static int finish_ring(struct cutter *cutter, struct ring *ring, struct cst_error **error)
{
	struct slice end = { UINT64_MAX, 0, UINT64_MAX, 0, TID_UNKNOWN, ring->cpu, 0 };
	struct cst_capture *capture = cutter->reader->capture;
	struct fragment fragment;

	if (describe(cutter, ring, &end, &fragment, error) < 0 ||
	    (!ring->is_disordered && add_unclaimed(cutter, ring, &end, error) < 0))
		return -1;
	for (size_t i = 0; ring->is_disordered && i < ring->payloads.count; i++)
		if (capture_add_fragment(capture, &fragment, error) < 0 ||
		    capture_add_extent(capture, ring->payloads.items[i].extent, error) < 0)
			return -1;
	return cutter->reader->ends_early ? mark_truncated(capture, &fragment, error) : 0;
}

static int cut(struct cutter *cutter, struct cst_error **error)
{
	struct perf_reader *reader = cutter->reader;

	array_for_each(slice, &reader->slices) {
		cutter->has_runs |= slice->size || slice->flags;
		if (!slice->size && !slice->flags)
			note_unit_start(cutter, slice);
		else if (add_slice(cutter, slice, error) < 0)
			return -1;
	}
	array_for_each(ring, &reader->rings)
		if (finish_ring(cutter, ring, error) < 0)
			return -1;
	if (cutter->repeat_count)
		capture_warn(
			reader->capture,
			"%s: in %" PRIu64 " places the kernel saved old trace again and lost the "
			"new, as two CPUs switched threads at once; record with -a, or on one CPU",
			reader->name, cutter->repeat_count);
	if (cutter->unclaimed_bytes && cutter->has_runs)
		capture_warn(reader->capture,
			     "%s has %" PRIu64 " bytes of trace that no AUX record describes; "
			     "they are decoded without being cut into runs",
			     reader->name, cutter->unclaimed_bytes);
	return 0;
}

int perf_add_fragments(struct perf_reader *reader, struct cst_error **error)
{
	struct cutter cutter = { .reader = reader };
	int result;

	/* Where records were lost, the first that we see may not have been the first. */
	if (!reader->lost_count)
		cutter.trace_begin = perf_trace_attribute(reader).starts_at_exec
					     ? reader->first_exec
					     : reader->first_start;
	result = cut(&cutter, error);
	hash_map_free(&cutter.drained);
	array_free(&cutter.last_runs);
	return result;
}
