/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/aux-chunks.h"

bool aux_chunks_init(struct aux_chunks *chunks)
{
	const struct plan *plan = chunks->collector->plan;

	return array_extend_to(&chunks->sinks, plan->sinks.count) &&
	       array_extend_to(&chunks->sources, plan->sources.count);
}

void aux_chunks_free(struct aux_chunks *chunks)
{
	array_free(&chunks->sinks);
	array_free(&chunks->sources);
	array_free(&chunks->pending);
}

static void note_start(struct aux_sink *sink, const struct perf_record *record)
{
	struct aux_chunk *next = &sink->next;

	if (next->starts++ == 0) {
		sink->busy_since = record->trailer.time_ns;
		next->fragment.tid = record->trailer.tid;
		next->was_shared = sink->last_saver && sink->last_saver != record->trailer.cpu + 1;
	} else if (CPU_COUNT(&sink->users) == 0) {
		next->was_unattended = next->was_shared;
	}
}

static void note_user(struct aux_sink *sink, const struct perf_record *record)
{
	if (sink->next.fragment.tid != record->trailer.tid)
		sink->next.fragment.tid = TID_UNKNOWN;
	CPU_SET(record->trailer.cpu, &sink->users);
	sink->next.was_shared |= CPU_COUNT(&sink->users) > 1;
}

/* Ends the sink's next chunk. An empty one stands for a loss. */
static bool end_chunk(struct aux_chunks *chunks, size_t index, uint64_t time_ns)
{
	const struct collector *collector = chunks->collector;
	struct aux_sink *sink = &chunks->sinks.items[index];
	struct aux_chunk chunk = sink->next;
	uint64_t begin = MAX(sink->last_end, collector->started);

	if (chunk.starts && sink_source_count(collector->plan, index) == 1)
		begin = sink->busy_since;
	chunk.fragment.buffer = index;
	chunk.fragment.window = (struct window){ MIN(begin, time_ns), time_ns };
	if ((collector->plan->has_thread_ids && !collector->may_lack_thread_ids) || !chunk.starts ||
	    collector->is_wide)
		chunk.fragment.tid = TID_UNKNOWN;
	sink->next = (struct aux_chunk){ 0 };
	sink->last_end = sink->busy_since = time_ns;
	return array_append(&chunks->pending, chunk);
}

/* A CPU that began while this one was saving is not in its chunk, and is owed in the next. */
static bool end_saved_chunk(struct aux_chunks *chunks, size_t index,
			    const struct perf_record *record)
{
	struct aux_sink *sink = &chunks->sinks.items[index];
	size_t owed = CPU_COUNT(&sink->users) - !!CPU_ISSET(record->trailer.cpu, &sink->users);

	/* Disabling an event gives no record, so the users are not known from then on. */
	if (chunks->stop_began && record->trailer.time_ns >= chunks->stop_began)
		owed = 0;
	sink->next.starts -= MIN(owed, sink->next.starts);
	sink->last_saver = record->trailer.cpu + 1;
	if (!end_chunk(chunks, index, record->trailer.time_ns))
		return false;
	sink->next = (struct aux_chunk){ .starts = owed,
					 .was_shared = owed,
					 .fragment.tid = TID_UNKNOWN };
	return true;
}

static bool note_data(struct aux_chunks *chunks, size_t index, const struct perf_record *record)
{
	const struct aux_record aux = perf_parse_aux(record);
	size_t sink = chunks->collector->plan->sources.items[index].sink;
	struct aux_chunk *chunk = &chunks->sinks.items[sink].next;
	struct aux_source *source = &chunks->sources.items[index];

	chunk->source = index;
	chunk->fragment.offset = aux.position;
	chunk->fragment.size = aux.size;
	chunk->fragment.truncated = aux.flags & (AUX_TRUNCATED | AUX_COLLISION);
	if (aux.size && aux.position > source->end) {
		source->backlog += aux.position - source->end;
		/* A TRBE skips to an aligned place at each start. Otherwise a record was lost. */
		chunk->fragment.wrapped |= !chunks->overwrites && !(aux.flags & AUX_RAW);
	}
	chunks->sinks.items[sink].has_given_trace |= aux.size > 0;
	if (aux.flags & AUX_TRUNCATED) {
		chunks->was_disabled = true;
		chunks->collector->failed_starts += aux.size == 0 && source->backlog == 0;
	}
	if (aux.size)
		source->end = aux.position + aux.size;
	source->backlog += aux.size;
	return end_saved_chunk(chunks, sink, record);
}

/* A unit that has never run keeps a guessed ID, which must not be one that is in use. */
static void note_trace_id(struct aux_chunks *chunks, size_t index, uint8_t trace_id)
{
	struct cst_unit *units = chunks->collector->units;
	uint8_t guessed = cst_unit_trace_id(&units[index]);

	chunks->sources.items[index].has_announced = true;
	for (size_t i = 0; i < chunks->sources.count; i++)
		if (!chunks->sources.items[i].has_announced &&
		    cst_unit_trace_id(&units[i]) == trace_id)
			cst_unit_set_trace_id(&units[i], guessed);
	cst_unit_set_trace_id(&units[index], trace_id);
}

/* A ring forgets the older half. Otherwise the last few entries say that no more is known. */
static bool note_switch(struct aux_chunks *chunks, size_t index, const struct perf_record *record)
{
	enum { MOST_IN_A_RING = 1 << 16, MOST = MAX_MANIFEST_ITEMS / 2 };
	struct collector *collector = chunks->collector;
	history_log *log = &collector->switches;
	struct aux_source *source = &chunks->sources.items[index];
	int32_t tid = log->count < MOST ? record->trailer.tid : TID_UNKNOWN;

	if (!collector->may_lack_thread_ids || collector->is_wide || collector->lifts_filters ||
	    tid == source->last_tid)
		return true;
	if (collector->plan->request->ring && log->count == MOST_IN_A_RING) {
		log->count /= 2;
		memcpy(log->items, log->items + log->count, log->count * sizeof(*log->items));
	}
	source->last_tid = tid;
	return array_append(log, (struct history_event){ .time_ns = record->trailer.time_ns,
							 .kind = HISTORY_SWITCH,
							 .pid = record->trailer.pid,
							 .tid = tid,
							 .source = index });
}

bool aux_chunks_add(struct aux_chunks *chunks, size_t source, const struct perf_record *record)
{
	struct aux_sink *sink =
		&chunks->sinks.items[chunks->collector->plan->sources.items[source].sink];

	switch (record->type) {
	case RECORD_AUX:
		return note_data(chunks, source, record);
	case RECORD_HW_ID:
		note_trace_id(chunks, source, perf_parse_hardware_id(record).trace_id);
		break;
	case RECORD_ITRACE_START:
		note_start(sink, record);
		note_user(sink, record);
		return note_switch(chunks, source, record);
	case RECORD_SWITCH:
		if (record->misc & MISC_SWITCH_OUT) {
			CPU_CLR(record->trailer.cpu, &sink->users);
			break;
		}
		/* From a thread to its kin, the kernel may hand the events over while they run. */
		note_user(sink, record);
		return note_switch(chunks, source, record);
	case RECORD_EXIT:
		CPU_CLR(record->trailer.cpu, &sink->users);
		break;
	case RECORD_LOST:
		/* One of them may have said that the event was switched off. */
		chunks->was_disabled = true;
		sink->next.fragment.wrapped = true;
		break;
	default:
		break;
	}
	return true;
}

bool aux_chunks_finish(struct aux_chunks *chunks)
{
	for (size_t i = 0; i < chunks->sinks.count; i++) {
		struct aux_sink *sink = &chunks->sinks.items[i];

		sink->next.fragment.truncated = sink->next.was_shared && sink->next.starts;
		chunks->collector->has_collided |= sink->next.fragment.truncated;
		sink->next.fragment.truncated |= chunks->collector->has_lost_cpu;
		if (sink->next.fragment.truncated && !end_chunk(chunks, i, sink->busy_since))
			return false;
		sink->next = (struct aux_chunk){ 0 };
		sink->last_saver = 0;
		CPU_ZERO(&sink->users);
	}
	chunks->stop_began = 0;
	return true;
}
