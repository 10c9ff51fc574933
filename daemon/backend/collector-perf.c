/* SPDX-License-Identifier: Apache-2.0 */
/* The perf back end: the cs_etm PMU traces chosen threads, and hands the trace over in memory. */
#include <sys/ioctl.h>

#include "common/util/hash-map.h"
#include "daemon/backend/aux-chunks.h"
#include "daemon/backend/trace-scan.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/perf-event.h"
#include "daemon/hw/sink.h"

enum {
	SMALLEST_BUFFER = 128 << 10,
	/* An ETF or ETB fills its AUX buffer a little at each context switch. */
	SMALL_SINK_BUFFER = 4 << 20,
	MAX_RING_CHUNKS = 16384,
	CONFIG3_OFFSET = 128, /* in perf_event_attr, from Linux 6.3 */
	FINGERPRINT_SIZE = 256,
};

struct last_chunk {
	uint64_t size, fingerprint;
	size_t source;
};

struct perf_collector {
	struct collector base;
	struct perf_set events; /* its rings are in the order of the plan's sources */
	struct aux_chunks chunks;
	ARRAY(struct last_chunk) last; /* by sink */
};

static uint64_t wanted_size(const struct plan *plan, size_t sink)
{
	const struct plan_sink *planned = &plan->sinks.items[sink];

	return planned->device->kind < DEVICE_ETR ? SMALL_SINK_BUFFER : planned->size;
}

static int open_event(struct perf_collector *collector, const struct plan_source *source, pid_t tid,
		      struct cst_error **error)
{
	const struct plan *plan = collector->base.plan;
	const uint64_t *config = plan->sinks.items[source->sink].perf_config;
	union {
		struct perf_event_attr known;
		uint64_t words[CONFIG3_OFFSET / sizeof(uint64_t) + 1];
	} attributes = { .words = { 0 } };
	int fd;

	attributes.known = perf_attributes(plan->perf_type, tid);
	attributes.known.size = sizeof(attributes);
	attributes.known.config = config[0];
	attributes.known.config1 = config[1];
	attributes.known.config2 = config[2];
	attributes.words[CONFIG3_OFFSET / sizeof(uint64_t)] = config[3];
	attributes.known.disabled = 1;
	attributes.known.inherit &= !collector->base.is_narrow;
	attributes.known.exclude_user = !request_traces_user(plan->request);
	attributes.known.exclude_kernel = !plan->request->kernel;
	attributes.known.context_switch = attributes.known.task = tid != EVERY_THREAD;
	/* A TRBE drops trace at its watermark's interrupt, so that lies past where it is drained.
	 */
	attributes.known.aux_watermark = MIN(wanted_size(plan, source->sink) / 8 * 7, UINT32_MAX);
	if (!sink_is_watched(plan, source->sink) && !plan->request->ring)
		attributes.known.aux_watermark = SMALL_SINK_BUFFER / 8;
	fd = perf_set_add(&collector->events, &attributes, tid, source->device->cpu, error);
	if (fd < 0)
		return error_prefix(error, "%s", source->device->name);
	if (plan->perf_filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, plan->perf_filter) < 0) {
		error_from_errno(error, errno, "the kernel refuses the filter '%s'",
				 plan->perf_filter);
		return error_hint(error, "try --backend=sysfs");
	}
	return 0;
}

static int map_buffers_of(struct perf_collector *collector, uint64_t size, struct cst_error **error)
{
	const struct plan *plan = collector->base.plan;

	array_for_each(ring, &collector->events.rings)
		perf_ring_unmap_aux(ring);
	for (size_t i = 0; i < plan->sources.count; i++)
		if (perf_ring_map_aux(&collector->events.rings.items[i],
				      MIN(size, wanted_size(plan, plan->sources.items[i].sink)),
				      collector->chunks.overwrites, error) < 0)
			return -1;
	return 0;
}

/* They shrink together, or the first CPU would leave the others nothing. */
static int map_buffers(struct perf_collector *collector, struct cst_error **error)
{
	const struct plan *plan = collector->base.plan;
	uint64_t size = 0;

	for (size_t sink = 0; sink < plan->sinks.count; sink++)
		size = MAX(size, wanted_size(plan, sink));
	for (; !plan->request->buffer_size && size > SMALLEST_BUFFER; size /= 2)
		if (map_buffers_of(collector, size, NULL) == 0)
			return 0;
	if (map_buffers_of(collector, size, error) == 0)
		return 0;
	return error_hint(error, "give a smaller --buffer-size, or run it as root; the driver also "
				 "says this when it has no path to a sink");
}

static int attach(struct collector *base, pid_t tid, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	base->is_wide = tid == EVERY_THREAD;
	array_for_each(source, &base->plan->sources)
		if (open_event(collector, source, tid, error) < 0)
			return -1;
	return collector->events.rings.items[0].aux ? 0 : map_buffers(collector, error);
}

/*
 * Events that follow threads start and stop at each context switch, and the driver loses trace when
 * two CPUs do that to one sink at the same instant. Events that are always on do not. So where it
 * can, a command changes to those when it gets a second thread; the decoder hides other processes.
 */
static bool should_widen_later(const struct plan *plan)
{
	array_for_each(filter, plan->filters)
		if (filter->path)
			return false;
	return plan->request->scope == SCOPE_COMMAND && plan->has_thread_ids &&
	       plan->sources.count > plan->sinks.count &&
	       perf_may_watch_cpu(plan->sources.items[0].device->cpu);
}

static int widen(struct collector *base, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	perf_set_free(&collector->events);
	array_for_each(source, &collector->chunks.sources)
		source->end = 0;
	base->is_narrow = false;
	return attach(base, EVERY_THREAD, error);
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
		uint64_t size = collector->events.rings.items[chunk.source].aux_size;
		uint64_t oldest = MAX(chunks->sources.items[chunk.source].end, size) - size;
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

static int read_records(struct perf_collector *collector, struct cst_error **error)
{
	uint64_t until = now_ns();
	struct ring_record next;

	while (perf_set_next(&collector->events, until, &next))
		if (!aux_chunks_add(&collector->chunks, next.ring - collector->events.rings.items,
				    &next.record))
			return error_no_memory(error);
	if (collector->chunks.overwrites)
		drop_overwritten(collector);
	return 0;
}

static void release_chunks(struct perf_collector *collector)
{
	collector->chunks.pending.count = 0;
	for (size_t i = 0; i < collector->events.rings.count; i++) {
		struct aux_source *source = &collector->chunks.sources.items[i];

		source->backlog = 0;
		perf_ring_release_aux(&collector->events.rings.items[i], source->end);
	}
}

static int start(struct collector *base, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	release_chunks(collector);
	collector->chunks.was_disabled = false;
	return perf_set_enable(&collector->events, true, error);
}

static int stop(struct collector *base, UNUSED enum stop_kind kind, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	collector->chunks.stop_began = now_ns();
	if (perf_set_enable(&collector->events, false, error) < 0 ||
	    read_records(collector, error) < 0)
		return -1;
	return aux_chunks_finish(&collector->chunks) ? 0 : error_no_memory(error);
}

/* What is still in the sink itself must fit there, and then beside any CPU's backlog. */
static void check_sink(struct perf_collector *collector, size_t sink, struct fill *fill)
{
	const struct plan *plan = collector->base.plan;
	const struct device *device = plan->sinks.items[sink].device;
	const struct aux_sink *state = &collector->chunks.sinks.items[sink];
	uint64_t backlog = 0, size = UINT64_MAX;
	struct sink_level level = { 0 };

	for (size_t i = 0; i < plan->sources.count; i++) {
		if (plan->sources.items[i].sink != sink)
			continue;
		backlog = MAX(backlog, collector->chunks.sources.items[i].backlog);
		size = MIN(size, collector->events.rings.items[i].aux_size);
	}
	fill->has_backlog |= backlog >= size / 8;
	if (!sink_is_watched(plan, sink))
		return;
	if (device->kind == DEVICE_TRBE)
		level.is_known = !state->next.starts && !CPU_COUNT(&state->users) &&
				 !collector->base.is_wide;
	else if (!sink_is_running(device))
		level.is_known = true;
	else if (sink_read_level(device, &level, NULL) == 0 && level.size)
		size = MIN(size, level.size);
	if (!level.is_known && !level.has_wrapped)
		level.used =
			sink_worst_use(plan, sink, MAX(state->busy_since, collector->base.started));
	fill_add(fill, plan, sink, level.used + backlog, size);
}

static int check(struct collector *base, struct fill *fill, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	if (read_records(collector, error) < 0)
		return -1;
	for (size_t sink = 0; !base->plan->request->ring && sink < base->plan->sinks.count; sink++)
		check_sink(collector, sink, fill);
	/* A start that keeps failing is tried again at the next drain, and not in a loop. */
	fill->is_due |= collector->chunks.was_disabled && base->failed_starts == 0 &&
			!base->plan->request->ring;
	return 0;
}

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
	if (spool_write(spool, sink, bytes, first, error) < 0 ||
	    spool_write(spool, sink, ring->aux, chunk.fragment.size - first, error) < 0)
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

static int drain(struct collector *base, struct spool *spool, uint64_t joins_from,
		 struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	/* Without timestamps, only fragments keep the order of a thread that changes CPU. */
	joins_from = base->plan->has_timestamps ? MAX(joins_from, base->started) : NEVER;
	array_for_each(chunk, &collector->chunks.pending)
		if (drain_chunk(collector, *chunk, spool, joins_from, error) < 0)
			return -1;
	release_chunks(collector);
	return 0;
}

static void release(struct collector *base)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	perf_set_free(&collector->events);
	aux_chunks_free(&collector->chunks);
	array_free(&collector->last);
}

struct collector *perf_collector_new(struct trace_path *trace_path, int epoll,
				     struct cst_error **error)
{
	static const struct collector_methods methods = {
		attach, widen, start, stop, check, drain, release,
	};
	struct perf_collector *collector =
		collector_new(sizeof(*collector), &methods, trace_path, error);
	const struct plan *plan = trace_path_plan(trace_path);

	if (!collector)
		return NULL;
	collector->base.is_narrow = should_widen_later(plan);
	collector->events.epoll = epoll;
	collector->chunks.collector = &collector->base;
	/* Otherwise the first wrap would switch the event off, and lose the end of the run. */
	for (size_t sink = 0; sink < plan->sinks.count; sink++)
		collector->chunks.overwrites |= !sink_is_watched(plan, sink);
	if (aux_chunks_init(&collector->chunks) &&
	    array_extend_to(&collector->last, plan->sinks.count))
		return &collector->base;
	collector_free(&collector->base);
	error_no_memory(error);
	return NULL;
}
