/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/perf-records.h"

#include "common/util/macros.h"

/* Most bodies begin with a process and a thread. */
static struct history_event event_of(const struct perf_record *record, enum history_kind kind)
{
	return (struct history_event){ .time_ns = record->trailer.time_ns,
				       .kind = kind,
				       .pid = (int32_t)span_u32(record->body, 0),
				       .tid = (int32_t)span_u32(record->body, 4) };
}

struct thread_record perf_parse_thread(const struct perf_record *record)
{
	struct thread_record thread = { .event = event_of(record, HISTORY_NAME) };
	struct history_event *event = &thread.event;

	if (record->type == RECORD_COMM) {
		struct span name = span_text(span_from(record->body, 8));

		memcpy(event->name, name.bytes, MIN(name.size, sizeof(event->name) - 1));
		if (record->misc & MISC_COMM_EXEC)
			event->kind = HISTORY_EXEC;
	}
	if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
		event->kind = HISTORY_EXIT;
		event->tid = (int32_t)span_u32(record->body, 8);
	}
	if (record->type == RECORD_FORK) {
		event->kind = HISTORY_FORK;
		event->parent = (int32_t)span_u32(record->body, 4);
		thread.parent_tid = (int32_t)span_u32(record->body, 12);
	}
	return thread;
}

struct mapping_record perf_parse_mapping(const struct perf_record *record)
{
	struct span body = record->body;
	struct mapping_record mapping = {
		.event = event_of(record, HISTORY_MAP),
		.path = span_text(span_from(body, record->type == RECORD_MMAP ? 32 : 64)),
		.build_id = span_first(body, 0),
	};

	mapping.event.address = span_u64(body, 8);
	mapping.event.size = span_u64(body, 16);
	mapping.event.offset = span_u64(body, 24);
	if (record->type == RECORD_MMAP)
		return mapping;
	mapping.protection = span_u32(body, 56);
	mapping.flags = span_u32(body, 60);
	if (record->misc & MISC_MMAP_BUILD_ID) {
		mapping.build_id = span_first(span_from(body, 36), span_u32(body, 32) & 0xff);
	} else {
		mapping.major = span_u32(body, 32);
		mapping.minor = span_u32(body, 36);
		mapping.inode = span_u64(body, 40);
	}
	return mapping;
}

struct aux_record perf_parse_aux(const struct perf_record *record)
{
	struct aux_record aux = { .position = span_u64(record->body, 0),
				  .size = span_u64(record->body, 8),
				  .flags = span_u64(record->body, 16) };

	/* A ring that overwrites itself gives the position of the run's end. */
	if (aux.flags & AUX_OVERWRITE) {
		aux.size = MIN(aux.size, aux.position);
		aux.position -= aux.size;
	}
	aux.size = MIN(aux.size, UINT64_MAX - aux.position);
	return aux;
}

struct hardware_id_record perf_parse_hardware_id(const struct perf_record *record)
{
	uint64_t word = span_u64(record->body, 0);

	return (struct hardware_id_record){ .major_version = BITS(word, 63, 60),
					    .trace_id = BITS(word, 6, 0),
					    .sink = BITS(word, 59, 56) ? BITS(word, 39, 8) : 0 };
}

uint64_t perf_parse_lost(const struct perf_record *record)
{
	return span_u64(record->body, 8);
}
