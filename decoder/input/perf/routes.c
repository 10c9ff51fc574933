/* SPDX-License-Identifier: Apache-2.0 */
/* Which CPU each trace ID stands for, and which sources each ring can hold. */
#include <inttypes.h>

#include "decoder/input/perf/reader.h"

enum { FIRST_RESERVED_ID = 0x70 };

/* What a buffer is remembered by: a sink's hash, a source's index, or a CPU. */
enum buffer_key { BY_SINK, BY_RAW_SOURCE, BY_CPU, BY_RAW_CPU, IS_ONE_SINK };

int perf_take_hardware_id(struct perf_reader *reader, const struct perf_record *record,
			  struct cst_error **error)
{
	const struct hardware_id_record given = perf_parse_hardware_id(record);
	struct hardware_id id = { .cpu = MAX(record->trailer.cpu, -1),
				  .trace_id = given.trace_id,
				  .sink = given.sink };
	struct hash_entry *seen;

	if (given.major_version)
		return error_set(error, CST_ERROR_UNSUPPORTED,
				 "AUX_OUTPUT_HW_ID: its major version is %u, and only 0 is known",
				 given.major_version);
	seen = hash_map_put(&reader->seen_ids, (uint64_t)id.sink << 8 | id.trace_id, id.cpu);
	if (!seen)
		return error_no_memory(error);
	if (seen->number++)
		return 0;
	if (reader->hardware_ids.count >= MAX_SOURCES)
		return perf_refuse_excess("hardware trace IDs", MAX_SOURCES, error);
	return array_append(&reader->hardware_ids, id) ? 0 : error_no_memory(error);
}

/* Like perf, it takes the first CPU's unit where the CPU is unknown. */
static const struct cpu_unit *unit_of_cpu(const struct perf_reader *reader, int32_t cpu)
{
	for (size_t i = 0; i < reader->units.count; i++)
		if (reader->units.items[i].cpu == cpu)
			return &reader->units.items[i];
	return reader->units.items;
}

/* Finds or adds a source. */
static int source_of(struct perf_reader *reader, int32_t cpu, uint8_t trace_id,
		     struct cst_error **error)
{
	struct cst_unit unit = unit_of_cpu(reader, cpu)->unit;
	struct cst_capture *capture = reader->capture;
	bool is_first_of_cpu = true;
	char name[32];

	array_for_each(source, &capture->sources) {
		if (source->public.cpu == cpu && source->public.trace_id == trace_id)
			return (int)(source - capture->sources.items);
		is_first_of_cpu &= source->public.cpu != cpu;
	}
	if (cpu < 0)
		snprintf(name, sizeof(name), "etm_%#x", trace_id);
	else
		snprintf(name, sizeof(name), is_first_of_cpu ? "etm%d" : "etm%d_%#x", cpu,
			 trace_id);
	cst_unit_set_trace_id(&unit, trace_id);
	return capture_add_source(capture, name, &unit, cpu, error);
}

/* The kernel gives a CPU the ID that the header guesses for it, whenever that one is free. */
static int32_t guess_cpu(const struct perf_reader *reader, uint8_t trace_id)
{
	int32_t cpu = -1;
	size_t matches = 0;

	for (size_t i = 0; i < reader->units.count; i++) {
		if (cst_unit_trace_id(&reader->units.items[i].unit) == trace_id) {
			cpu = reader->units.items[i].cpu;
			matches++;
		}
	}
	return matches == 1 ? cpu : -1;
}

static bool is_announced(const struct perf_reader *reader, const struct cpu_unit *unit)
{
	for (size_t i = 0; i < reader->hardware_ids.count; i++)
		if (reader->hardware_ids.items[i].cpu == unit->cpu ||
		    reader->hardware_ids.items[i].trace_id == cst_unit_trace_id(&unit->unit))
			return true;
	return false;
}

static int compare_ids(const void *left, const void *right)
{
	const struct hardware_id *a = left, *b = right;

	return COMPARE((uint32_t)a->cpu, (uint32_t)b->cpu)
		       ?: COMPARE(a->trace_id, b->trace_id) ?: COMPARE(a->sink, b->sink);
}

int perf_add_sources(struct perf_reader *reader, struct cst_error **error)
{
	bool has_announcements = reader->hardware_ids.count;

	array_for_each(id, &reader->hardware_ids)
		if (id->cpu < 0)
			id->cpu = guess_cpu(reader, id->trace_id);
	/* The header's guesses stand in where announcements are absent, or may have been lost. */
	array_for_each(unit, &reader->units) {
		struct hardware_id guess = { unit->cpu, cst_unit_trace_id(&unit->unit), 0, 0 };

		if (has_announcements && (!reader->lost_count || is_announced(reader, unit)))
			continue;
		if (!array_append(&reader->hardware_ids, guess))
			return error_no_memory(error);
	}
	array_sort(&reader->hardware_ids, compare_ids);
	array_for_each(id, &reader->hardware_ids) {
		int source = source_of(reader, id->cpu, id->trace_id, error);

		if (source < 0)
			return -1;
		id->source = source;
	}
	return 0;
}

static const struct hardware_id *id_of_cpu(const struct perf_reader *reader, int32_t cpu)
{
	for (size_t i = 0; cpu >= 0 && i < reader->hardware_ids.count; i++)
		if (reader->hardware_ids.items[i].cpu == cpu)
			return &reader->hardware_ids.items[i];
	return NULL;
}

static int recall(const struct perf_reader *reader, enum buffer_key kind, uint64_t key)
{
	const struct hash_entry *entry = hash_map_find(&reader->buffers, kind, key);

	return entry ? (int)entry->number : -1;
}

static int remember(struct perf_reader *reader, enum buffer_key kind, uint64_t key, int buffer,
		    struct cst_error **error)
{
	struct hash_entry *entry = buffer < 0 ? NULL : hash_map_put(&reader->buffers, kind, key);

	if (!entry)
		return error_no_memory(error);
	entry->number = buffer;
	return buffer;
}

static int raw_source_of(struct perf_reader *reader, int32_t cpu, struct cst_error **error)
{
	const struct hardware_id *id = id_of_cpu(reader, cpu);
	const struct cpu_unit *unit = unit_of_cpu(reader, cpu);

	if (id || (reader->capture->sources.count == 1 && cpu < 0))
		return id ? id->source : 0;
	return source_of(reader, unit->cpu == cpu ? cpu : -1, cst_unit_trace_id(&unit->unit),
			 error);
}

static int raw_buffer_of(struct perf_reader *reader, int32_t cpu, struct cst_error **error)
{
	int source = raw_source_of(reader, cpu, error), buffer;
	char name[32];

	if (source < 0)
		return -1;
	buffer = recall(reader, BY_RAW_SOURCE, source);
	if (buffer >= 0)
		return buffer;
	snprintf(name, sizeof(name), "trbe%d", source);
	buffer = capture_add_buffer(reader->capture, name, CST_FRAMING_NONE, error);
	if (buffer < 0 || capture_route(reader->capture, buffer, source, error) < 0)
		return -1;
	return remember(reader, BY_RAW_SOURCE, source, buffer, error);
}

/* A @sink of 0 takes every source. Gives how many sinks those were on: 0, 1, or 2 for more. */
static int route_sink(struct perf_reader *reader, int buffer, uint32_t sink,
		      struct cst_error **error)
{
	const struct hardware_id *holders[FIRST_RESERVED_ID] = { 0 };
	uint32_t first_sink = 0;
	int sinks = 0;

	array_for_each(id, &reader->hardware_ids) {
		const struct hardware_id *holder;

		if ((sink && id->sink && id->sink != sink) || !id->trace_id ||
		    id->trace_id >= FIRST_RESERVED_ID)
			continue;
		first_sink = first_sink ?: id->sink;
		sinks = MAX(sinks, !id->sink ? 0 : id->sink == first_sink ? 1 : 2);
		holder = holders[id->trace_id] = holders[id->trace_id] ?: id;
		if (holder->source != id->source)
			capture_warn(
				reader->capture,
				"%s gives trace ID %#x to CPUs %d and %d, so the trace of both "
				"is shown as the first one's",
				reader->name, id->trace_id, holder->cpu, id->cpu);
		else if (capture_route(reader->capture, buffer, id->source, error) < 0)
			return -1;
	}
	return sinks;
}

static int formatted_buffer_of(struct perf_reader *reader, int32_t cpu, struct cst_error **error)
{
	const struct hardware_id *id = id_of_cpu(reader, cpu);
	uint32_t sink = id ? id->sink : 0;
	int buffer = recall(reader, BY_SINK, sink), sinks;
	bool is_sink_named;
	char name[32];

	if (buffer >= 0)
		return buffer;
	is_sink_named = (uint32_t)perf_trace_attribute(reader).config2;
	snprintf(name, sizeof(name), sink ? "sink_%08" PRIx32 : "sink", sink);
	buffer = capture_add_buffer(reader->capture, name, CST_FRAMING_MEMORY, error);
	sinks = buffer < 0 ? -1 : route_sink(reader, buffer, sink, error);
	if (sinks < 0 || ((sinks ? sinks == 1 : is_sink_named) &&
			  remember(reader, IS_ONE_SINK, buffer, buffer, error) < 0))
		return -1;
	return remember(reader, BY_SINK, sink, buffer, error);
}

int perf_buffer_of(struct perf_reader *reader, int32_t cpu, bool is_raw, struct cst_error **error)
{
	enum buffer_key kind = is_raw ? BY_RAW_CPU : BY_CPU;
	int buffer = recall(reader, kind, cpu);

	if (buffer >= 0)
		return buffer;
	if (reader->buffers.count > 8ULL * MAX_SOURCES)
		return perf_refuse_excess("CPUs", MAX_SOURCES, error);
	buffer = is_raw ? raw_buffer_of(reader, cpu, error)
			: formatted_buffer_of(reader, cpu, error);
	return remember(reader, kind, cpu, buffer, error);
}

bool perf_buffer_is_one_sink(const struct perf_reader *reader, uint32_t buffer)
{
	return recall(reader, IS_ONE_SINK, buffer) >= 0;
}
