/* SPDX-License-Identifier: Apache-2.0 */
/* The sysfs back end: every CPU traces everything into its sink, which is read through /dev. */
#include "daemon/backend/collector.h"
#include "daemon/backend/trace-path-private.h"
#include "daemon/hw/clock.h"

enum {
	READ_SIZE = 256 << 10,
	IDLE_RUN_SIZE = 64, /* the most that a unit gives for merely being started */
};

struct sysfs_collector {
	struct collector base;
	ARRAY(int) nodes; /* by sink; an open one holds its sink stopped */
	bool units_run;
	bool has_traced; /* in the run that was last drained */
	bool begins_with_loss;
};

static void close_nodes(struct sysfs_collector *collector)
{
	array_for_each(node, &collector->nodes)
		if (*node >= 0)
			close(take_fd(node));
}

static int stop_units(struct sysfs_collector *collector, struct cst_error **error)
{
	close_nodes(collector);
	collector->units_run = false;
	return trace_path_stop(collector->base.trace_path, error);
}

static bool has_start_filter(const struct plan *plan)
{
	array_for_each(filter, plan->filters)
		if (filter->kind == FILTER_START)
			return true;
	return false;
}

/*
 * Restarting the units gives a sync at once. Two cases do better to wait for a periodic one: a ring
 * that watches the kernel must not need a locked CPU, and a restarted unit forgets that it has
 * passed a start address.
 */
static int start(struct collector *base, struct cst_error **error)
{
	struct sysfs_collector *collector = (struct sysfs_collector *)base;
	const struct request *request = base->plan->request;
	bool is_changed = trace_path_lift_filters(base->trace_path, base->lifts_filters);
	bool has_state = !is_changed && collector->has_traced && has_start_filter(base->plan) &&
			 !request->window;
	bool keeps_units = collector->units_run && !base->has_lost_cpu &&
			   !base->trace_path->filters_have_moved &&
			   (has_state || plan_fears_lockup(base->plan));

	collector->begins_with_loss = has_state || keeps_units;
	collector->has_traced = false;
	if (keeps_units) {
		close_nodes(collector);
		return 0;
	}
	if (stop_units(collector, error) < 0 || trace_path_start(base->trace_path, error) < 0)
		return -1;
	collector->units_run = true;
	collector_read_units(base);
	return 0;
}

/* Linux 6.12 starts the unit again by itself. Later kernels leave it off. */
static int regain_cpu(struct collector *base, size_t index, UNUSED struct cst_error **error)
{
	return !source_is_enabled(base->plan->sources.items[index].device);
}

static bool can_stop_sinks_alone(const struct plan *plan)
{
	array_for_each(sink, &plan->sinks)
		if (sink->device->kind != DEVICE_ETR && sink->device->kind != DEVICE_ETF)
			return false;
	/* A unit that may stall its core must not be left without a sink. */
	return !plan->request->stall;
}

static int open_node(struct sysfs_collector *collector, size_t sink, struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;
	int *node = &collector->nodes.items[sink];

	if (*node < 0)
		*node = sink_open(collector->base.plan->sinks.items[sink].device, &cause);
	/* No unit feeds a sink whose CPUs have all gone offline. */
	return *node >= 0 || cst_error_code(cause) == CST_ERROR_EMPTY ? 0
								      : error_move(error, &cause);
}

/* Reading a sink under running units also spares the driver a new buffer at the next start. */
static int stop(struct collector *base, enum stop_kind kind, struct cst_error **error)
{
	struct sysfs_collector *collector = (struct sysfs_collector *)base;

	if (kind == STOP_UNITS || !can_stop_sinks_alone(base->plan))
		return stop_units(collector, error);
	for (size_t sink = 0; sink < collector->nodes.count; sink++)
		if (open_node(collector, sink, error) < 0)
			return -1;
	return 0;
}

static int check(struct collector *base, struct fill *fill, struct cst_error **error)
{
	const struct plan *plan = base->plan;

	if (now_ns() < base->next_look) {
		fill->due = base->next_look;
		fill->last_chance = base->last_chance;
		return 0;
	}
	for (size_t sink = 0; sink < plan->sinks.count; sink++) {
		struct sink_level level;

		if (!sink_is_watched(plan, sink))
			continue;
		if (sink_read_level(plan->sinks.items[sink].device, &level, error) < 0)
			return -1;
		fill_add(fill, base, sink, fill_estimate(base, sink, &level),
			 plan->sinks.items[sink].size);
	}
	return 0;
}

static int drain_sink(struct sysfs_collector *collector, size_t sink, struct spool *spool,
		      uint8_t *bytes, struct cst_error **error)
{
	const struct plan_sink *planned = &collector->base.plan->sinks.items[sink];
	struct manifest_fragment fragment = {
		.buffer = sink,
		.window = { collector->base.started, collector->base.stopped },
		.tid = TID_UNKNOWN,
		.wrapped = collector->begins_with_loss,
		.truncated = collector->base.has_lost_cpu,
	};
	uint8_t head[16] = { 0 };
	uint64_t total = 0;
	ssize_t size;

	while ((size = read(collector->nodes.items[sink], bytes, READ_SIZE)) > 0) {
		if (total == 0)
			memcpy(head, bytes, MIN((size_t)size, sizeof(head)));
		if (total == 0 && sink_data_has_wrapped(head, size, 0))
			spool_expect(spool, sink, planned->size);
		total += size;
		if (spool_write(spool, sink, bytes, size, error) < 0)
			return -1;
	}
	if (size < 0)
		return error_from_errno(error, errno, "cannot read /dev/%s", planned->device->name);
	collector->has_traced |= total > IDLE_RUN_SIZE * collector->base.plan->sources.count;
	/* The oldest ETB gives its whole memory, however little it holds. */
	fragment.wrapped |= sink_data_has_wrapped(
		head, total, planned->device->kind == DEVICE_ETB ? 0 : planned->size);
	return spool_end_fragment(spool, fragment, NEVER, error);
}

static int drain(struct collector *base, struct spool *spool, UNUSED uint64_t joins_from,
		 struct cst_error **error)
{
	struct sysfs_collector *collector = (struct sysfs_collector *)base;
	cleanup_free uint8_t *bytes = malloc(READ_SIZE);

	if (!bytes)
		return error_no_memory(error);
	for (size_t sink = 0; sink < collector->nodes.count; sink++) {
		if (base->plan->sinks.items[sink].device->kind == DEVICE_TPIU)
			continue;
		if (open_node(collector, sink, error) < 0 ||
		    (collector->nodes.items[sink] >= 0 &&
		     drain_sink(collector, sink, spool, bytes, error) < 0))
			return -1;
	}
	return 0;
}

static void release(struct collector *base)
{
	struct sysfs_collector *collector = (struct sysfs_collector *)base;

	close_nodes(collector);
	array_free(&collector->nodes);
}

static struct collector *open_collector(struct trace_path *trace_path, UNUSED int epoll,
					struct cst_error **error)
{
	struct sysfs_collector *collector = collector_new(sizeof(*collector), trace_path, error);

	if (!collector)
		return NULL;
	collector->base.is_wide = true;
	while (collector->nodes.count < collector->base.plan->sinks.count) {
		if (!array_append(&collector->nodes, -1)) {
			collector_free(&collector->base);
			error_no_memory(error);
			return NULL;
		}
	}
	return &collector->base;
}

const struct backend_methods sysfs_backend = {
	.program = trace_path_program_sysfs,
	.verify = trace_path_verify_sysfs,
	.undo = trace_path_undo_sysfs,
	.open = open_collector,
	.regain_cpu = regain_cpu,
	.start = start,
	.stop = stop,
	.check = check,
	.drain = drain,
	.free = release,
};
