/* SPDX-License-Identifier: Apache-2.0 */
/* When the perf back end needs a drain. Trace lies partly in a sink and partly in AUX buffers. */
#include "daemon/backend/perf-collector.h"
#include "daemon/hw/clock.h"

/* The driver gives an ETR this much when it cannot have more. */
enum { FALLBACK_ETR_SIZE = 1 << 20 };

static uint64_t worst_since_last_chunk(const struct perf_collector *collector, size_t sink)
{
	uint64_t since = collector->chunks.sinks.items[sink].busy_since;

	return sink_worst_use(collector->base.plan, sink, MAX(since, collector->base.started));
}

/* A running TRBE shows no fill level, and hands its trace over only when it stops. */
static void check_trbe(const struct perf_collector *collector, size_t source, struct fill *fill)
{
	size_t sink = collector->base.plan->sources.items[source].sink;
	const struct aux_sink *state = &collector->chunks.sinks.items[sink];
	const struct aux_source *taken = &collector->chunks.sources.items[source];
	uint64_t size = collector->events.rings.items[source].aux_size;
	bool is_running = state->next.starts || CPU_COUNT(&state->users) || collector->base.is_wide;

	/* Without pauses, least is lost by letting it run and taking what its interrupts give. */
	if (collector->base.drains_are_paused)
		fill_add(fill, &collector->base, sink,
			 taken->backlog +
				 (is_running ? worst_since_last_chunk(collector, sink) : 0),
			 size - (taken->end - taken->backlog) % size);
}

/* What is still in the ETR must fit there, and then beside any CPU's backlog. */
static void check_etr(struct perf_collector *collector, size_t sink, uint64_t backlog,
		      struct fill *fill)
{
	const struct plan_sink *planned = &collector->base.plan->sinks.items[sink];
	bool is_measured = collector->chunks.sinks.items[sink].is_measured;
	struct sink_level level;
	uint64_t used = 0;

	if (sink_is_running(planned->device))
		used = sink_read_level(planned->device, &level, NULL) == 0
			       ? fill_estimate(&collector->base, sink, &level)
			       : worst_since_last_chunk(collector, sink);
	fill_add(fill, &collector->base, sink, used + backlog,
		 is_measured ? planned->size : MIN(planned->size, FALLBACK_ETR_SIZE));
}

static void check_sink(struct perf_collector *collector, size_t sink, struct fill *fill)
{
	const struct plan *plan = collector->base.plan;
	enum device_kind kind = plan->sinks.items[sink].device->kind;
	uint64_t backlog = 0;

	for (size_t i = 0; i < plan->sources.count; i++) {
		if (plan->sources.items[i].sink != sink)
			continue;
		backlog = MAX(backlog, collector->chunks.sources.items[i].backlog);
		fill->has_backlog |= backlog >= collector->events.rings.items[i].aux_size / 8;
		if (kind == DEVICE_TRBE)
			check_trbe(collector, i, fill);
	}
	if (kind == DEVICE_ETR)
		check_etr(collector, sink, backlog, fill);
}

/* A ring is not drained, so a TRBE that found its buffer full is just switched on again. */
static int keep_ring_going(struct perf_collector *collector, struct cst_error **error)
{
	if (!collector->chunks.was_disabled || collector->base.failed_starts)
		return 0;
	collector->chunks.was_disabled = false;
	return perf_set_enable(&collector->events, true, error);
}

int perf_check(struct collector *base, struct fill *fill, struct cst_error **error)
{
	struct perf_collector *collector = (struct perf_collector *)base;

	if (perf_read_records(collector, error) < 0)
		return -1;
	if (base->plan->request->ring)
		return keep_ring_going(collector, error);
	for (size_t sink = 0; sink < base->plan->sinks.count; sink++)
		check_sink(collector, sink, fill);
	/* A start that keeps failing is tried again at the next drain, and not in a loop. */
	fill->is_due |= collector->chunks.was_disabled && base->failed_starts == 0;
	return 0;
}
