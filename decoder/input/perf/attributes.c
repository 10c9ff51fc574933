/* SPDX-License-Identifier: Apache-2.0 */
/* The events of a recording, and the trailers whose layout they decide. */
#include "decoder/input/perf/reader.h"

/* The bits of sample_type that make up a trailer. Each is eight bytes there. */
enum trailer_field {
	FIELD_TID = 1 << 1,
	FIELD_TIME = 1 << 2,
	FIELD_ID = 1 << 6,
	FIELD_CPU = 1 << 7,
	FIELD_STREAM_ID = 1 << 9,
	FIELD_IDENTIFIER = 1 << 16,
	FIELDS_FROM_ID = FIELD_ID | FIELD_STREAM_ID | FIELD_CPU | FIELD_IDENTIFIER,
	FIELDS_ALL = FIELD_TID | FIELD_TIME | FIELDS_FROM_ID,
};

enum { FLAG_ENABLE_ON_EXEC = 12, FLAG_SAMPLE_ID_ALL = 18, FLAG_USE_CLOCKID = 25 };
enum { LINUX_CLOCK_MONOTONIC = 1 };

int perf_add_attribute(struct perf_reader *reader, struct span attribute, struct span ids,
		       struct cst_error **error)
{
	uint64_t flags = span_u64(attribute, 40);
	struct attribute event = {
		.type = span_u32(attribute, 0),
		.config = span_u64(attribute, 8),
		.config2 = span_u64(attribute, 64),
		.trailer_fields =
			BIT(flags, FLAG_SAMPLE_ID_ALL) ? span_u64(attribute, 24) & FIELDS_ALL : 0,
		.starts_at_exec = BIT(flags, FLAG_ENABLE_ON_EXEC),
		.has_own_clock = BIT(flags, FLAG_USE_CLOCKID),
		.has_monotonic_clock = BIT(flags, FLAG_USE_CLOCKID) &&
				       span_u32(attribute, 92) == LINUX_CLOCK_MONOTONIC,
	};

	if (reader->attributes.count >= MAX_ATTRIBUTES)
		return perf_refuse_excess("events", MAX_ATTRIBUTES, error);
	if (reader->attribute_of_id.count + ids.size / 8 > MAX_EVENT_IDS)
		return perf_refuse_excess("event IDs", MAX_EVENT_IDS, error);
	for (size_t at = 0; at + 8 <= ids.size; at += 8) {
		struct hash_entry *entry =
			hash_map_put(&reader->attribute_of_id, span_u64(ids, at), 0);

		if (!entry)
			return error_no_memory(error);
		entry->number = reader->attributes.count;
	}
	reader->lacks_times |= !(event.trailer_fields & FIELD_TIME);
	return array_append(&reader->attributes, event) ? 0 : error_no_memory(error);
}

static size_t size_of(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields) * 8;
}

/* Every event of a file keeps its ID at one distance from the end. Synthesized records have 0. */
static uint64_t trailer_fields_of(const struct perf_reader *reader, struct span body)
{
	const struct hash_entry *entry = NULL;
	uint64_t first;

	if (!reader->attributes.count)
		return 0;
	first = reader->attributes.items[0].trailer_fields;
	if (reader->attributes.count > 1 && first & (FIELD_IDENTIFIER | FIELD_ID)) {
		size_t distance = first & FIELD_IDENTIFIER ? 8 : size_of(first & FIELDS_FROM_ID);

		entry = hash_map_find(&reader->attribute_of_id,
				      span_u64(body, body.size - distance), 0);
	}
	return entry && entry->number < reader->attributes.count
		       ? reader->attributes.items[entry->number].trailer_fields
		       : first;
}

void perf_split_trailer(struct perf_reader *reader, struct perf_record *record)
{
	uint64_t fields = trailer_fields_of(reader, record->body);
	struct span bytes;

	record->trailer = (struct trailer){ ++reader->record_count, -1, -1, -1 };
	if (size_of(fields) > record->body.size)
		fields = 0;
	bytes = span_from(record->body, record->body.size - size_of(fields));
	record->body.size -= bytes.size;
	if (fields & FIELD_TID) {
		record->trailer.pid = (int32_t)span_u32(bytes, 0);
		record->trailer.tid = (int32_t)span_u32(bytes, 4);
	}
	if (fields & FIELD_TIME && !reader->lacks_times)
		record->trailer.time_ns = span_u64(bytes, size_of(fields & FIELD_TID));
	if (fields & FIELD_CPU)
		record->trailer.cpu = (int32_t)span_u32(
			bytes, size_of(fields & ~(uint64_t)(FIELD_CPU | FIELD_IDENTIFIER)));
}

struct attribute perf_trace_attribute(const struct perf_reader *reader)
{
	for (size_t i = 0; i < reader->attributes.count; i++)
		if (reader->attributes.items[i].type == reader->pmu_type)
			return reader->attributes.items[i];
	return (struct attribute){ 0 };
}
