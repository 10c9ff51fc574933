/* SPDX-License-Identifier: Apache-2.0 */
/* How large each sink's buffer is to be, and how to tell a user what it came to. */
#include "common/util/text.h"
#include "daemon/plan/plan-steps.h"

#define MIB (1ULL << 20)
#define LARGEST_BUFFER (2048 * MIB)
#define DEFAULT_MOST (256 * MIB)
#define DEFAULT_LEAST MIB
/* Where drains are paused, a buffer need only outlast the watcher's delays. */
#define PAUSED_SIZE_PER_CPU (16 * MIB)
#define PAUSED_LEAST (32 * MIB)
#define PAUSED_MOST (64 * MIB)
/* The default buffers of all CPUs together take this, or with very many CPUs this much each. */
#define DEFAULT_TOTAL (1024 * MIB)
#define MANY_CPUS_EACH (8 * MIB)
/*
 * In microseconds, what a ring must outlast with every CPU at full speed. A quiet CPU's last sync
 * can be a scheduler tick and two slices of the sync keeper old, and the recorder must wake up.
 */
#define OLDEST_SYNC 8000
#define WAKING_TIME 1000

enum {
	SHARE_OF_FREE_MEMORY = 4,
	/* The largest piece that the kernel gives without its pool of contiguous memory. */
	CONTIGUOUS_PAGES = 1024,
	SIZE_TEXT_SIZE = 32,
};

static uint64_t power_of_two_below(uint64_t value)
{
	return 1ULL << (63 - __builtin_clzll(value | 1));
}

static uint64_t power_of_two_above(uint64_t value)
{
	return power_of_two_below(2 * value - 1);
}

/* perf gives each CPU a buffer, and an ETR takes one more of the same size. */
static size_t count_buffers(const struct plan *plan)
{
	size_t count = plan->backend == BACKEND_PERF ? plan->sources.count : 0;

	array_for_each(sink, &plan->sinks)
		count += sink->device->kind == DEVICE_ETR;
	return count;
}

bool plan_has_memory_for(const struct plan *plan, const struct device *sink,
			 const struct hardware_state *hardware)
{
	size_t count = count_buffers(plan) + 1 + (sink->kind == DEVICE_ETR);

	/* Under sysfs, more CPUs take no more memory. Some kernels do not say how much is free. */
	return plan->backend != BACKEND_PERF || plan->sources.count == 0 ||
	       hardware->kernel.free_memory == 0 ||
	       count * DEFAULT_LEAST <= hardware->kernel.free_memory / 2;
}

/* Other devices hold a part of the contiguous pool, so a buffer cannot have all of it. */
static uint64_t likely_limit(const struct plan *plan, const struct sink_state *sink,
			     const struct hardware_state *hardware)
{
	const struct kernel *kernel = &hardware->kernel;
	uint64_t most = MIN(LARGEST_BUFFER, kernel->free_memory / 2 / (count_buffers(plan) ?: 1));

	if (sink->is_contiguous)
		most = MIN(most, MAX(kernel->contiguous_memory / 4 * 3,
				     CONTIGUOUS_PAGES * hardware->page_size));
	return power_of_two_below(MAX(most, DEFAULT_LEAST));
}

/* A slow call is seen only at its end, and is likely to last well past the trigger's limit. */
static uint64_t needed_ring_size(const struct request *request, size_t cpus, uint64_t stop_time)
{
	uint64_t longest = 0, stopping = WAKING_TIME + cpus * stop_time / 1000;

	array_for_each(trigger, &request->triggers)
		longest = MAX(longest, trigger->limit / 1000);
	return (OLDEST_SYNC + stopping + 4 * longest + request->after / 1000) * CORE_TRACE_RATE *
	       MIN(cpus, MOST_CORES_ON_A_BUS);
}

static uint64_t default_size(const struct plan *plan, size_t sink,
			     const struct hardware_state *hardware)
{
	const struct request *request = plan->request;
	size_t count = count_buffers(plan) ?: 1, cpus = sink_source_count(plan, sink);
	uint64_t size = MIN(DEFAULT_MOST, MAX(DEFAULT_TOTAL / count, MANY_CPUS_EACH));

	size = MIN(size, hardware->kernel.free_memory / SHARE_OF_FREE_MEMORY / count);
	if (request_pauses(request) && !request->ring)
		size = MIN(size, MIN(MAX(PAUSED_SIZE_PER_CPU * cpus, PAUSED_LEAST), PAUSED_MOST));
	if (request->runs_all_the_time)
		size = MIN(size, needed_ring_size(request, cpus,
						  plan_findings(plan, hardware)->stop_time));
	/* A sample cannot fill a large buffer, and each drain pays to allocate it again. */
	if (request->window)
		size = MIN(size, request->window / 1000 * CORE_TRACE_RATE * 2 * cpus);
	return power_of_two_below(MAX(MIN(size, plan->sinks.items[sink].most), DEFAULT_LEAST));
}

static void size_resizable_sink(struct plan *plan, size_t index,
				const struct hardware_state *hardware)
{
	struct plan_sink *sink = &plan->sinks.items[index];
	uint64_t asked = plan->request->buffer_size, page = hardware->page_size;
	uint64_t free_share = hardware->kernel.free_memory / (count_buffers(plan) ?: 1);

	sink->most = likely_limit(plan, hardware_state_sink_of(hardware, sink->device), hardware);
	sink->size = asked ? (asked + page - 1) / page * page : default_size(plan, index, hardware);
	if (plan->backend == BACKEND_PERF)
		sink->size = power_of_two_above(MAX(sink->size, 2 * page));
	/* Asking for more than is free would have the kernel take it from running programs. */
	if (free_share && sink->size > MAX(free_share, DEFAULT_LEAST))
		sink->size = power_of_two_below(MAX(free_share / 2, DEFAULT_LEAST));
}

static const char *size_text(uint64_t size, char text[SIZE_TEXT_SIZE])
{
	bool is_whole = size % MIB == 0;

	snprintf(text, SIZE_TEXT_SIZE, "%llu %ciB",
		 (unsigned long long)size >> (is_whole ? 20 : 10), is_whole ? 'M' : 'K');
	return text;
}

static int note_fixed_sink(struct plan *plan, const struct plan_sink *sink,
			   struct cst_error **error)
{
	const struct device *device = sink->device;
	uint64_t asked = plan->request->buffer_size;
	char size[SIZE_TEXT_SIZE];

	if (asked && asked != sink->size &&
	    plan_note(plan,
		      text_format("--buffer-size has no effect: the size of %s is fixed",
				  device->name),
		      error) < 0)
		return -1;
	if (device->kind == DEVICE_TPIU || device->kind == DEVICE_ETR || plan->request->ring)
		return 0;
	return plan_note(
		plan,
		text_format("%s holds %s, which cannot be emptied in time: only the tail of "
			    "the run may be kept",
			    device->name, size_text(sink->size, size)),
		error);
}

/* An ETR then has all of the reserved memory, and so cannot have a size that was asked for. */
static int choose_panic_memory(struct plan *plan, struct plan_sink *sink,
			       const struct hardware_state *hardware, struct cst_error **error)
{
	if (!plan->request->keeps_panics || plan->backend != BACKEND_SYSFS ||
	    hardware_state_sink_of(hardware, sink->device)->panic != PANIC_SUPPORTED)
		return 0;
	if (sink->is_resizable && plan->request->buffer_size)
		return plan_note(
			plan,
			text_format("with a buffer-size, %s keeps no trace through a panic",
				    sink->device->name),
			error);
	sink->keeps_panic = true;
	sink->is_resizable = false;
	return 0;
}

int plan_size_buffers(struct plan *plan, const struct hardware_state *hardware,
		      struct cst_error **error)
{
	for (size_t i = 0; i < plan->sinks.count; i++) {
		struct plan_sink *sink = &plan->sinks.items[i];

		sink->is_resizable =
			plan->backend == BACKEND_PERF
				? sink->device->kind >= DEVICE_ETR
				: hardware_state_sink_of(hardware, sink->device)->is_resizable;
		if (sink->is_resizable)
			size_resizable_sink(plan, i, hardware);
		else if (note_fixed_sink(plan, sink, error) < 0)
			return -1;
		if (choose_panic_memory(plan, sink, hardware, error) < 0)
			return -1;
	}
	return 0;
}

static const struct plan_sink *smallest_sink(const struct plan *plan)
{
	const struct plan_sink *smallest = plan->sinks.items;

	array_for_each(sink, &plan->sinks)
		if (sink->size < smallest->size)
			smallest = sink;
	return smallest;
}

bool plan_is_short_of_buffer(const struct plan *plan)
{
	const struct plan_sink *sink = smallest_sink(plan);

	return sink->is_resizable && sink->size < plan->request->buffer_size;
}

bool plan_buffer_can_grow(const struct plan *plan)
{
	const struct plan_sink *sink = smallest_sink(plan);

	return sink->is_resizable && sink->size < sink->most;
}

char *plan_describe_buffers(const struct plan *plan)
{
	const struct plan_sink *sink = smallest_sink(plan);
	char size[SIZE_TEXT_SIZE], asked[SIZE_TEXT_SIZE], others[SIZE_TEXT_SIZE + 16] = "";

	if (sink->device->kind == DEVICE_TPIU)
		return strdup(sink->device->name);
	if (plan->sinks.count > 1)
		snprintf(others, sizeof(others), " and %zu more", plan->sinks.count - 1);
	if (!plan_is_short_of_buffer(plan))
		return text_format("%s (%s)%s", sink->device->name, size_text(sink->size, size),
				   others);
	return text_format("%s (%s, where %s was asked for)%s", sink->device->name,
			   size_text(sink->size, size),
			   size_text(plan->request->buffer_size, asked), others);
}
