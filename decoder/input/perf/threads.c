/* SPDX-License-Identifier: Apache-2.0 */
/* Threads and processes: their births, names, execs and ends. */
#include "decoder/input/perf/reader.h"

int perf_add_event(struct perf_reader *reader, history_log *log, const struct history_event *event,
		   struct cst_error **error)
{
	if (reader->capture->history.count + reader->kernel_maps.count >= MAX_HISTORY_EVENTS)
		return perf_refuse_excess("mappings and thread events", MAX_HISTORY_EVENTS, error);
	return array_append(log, *event) ? 0 : error_no_memory(error);
}

static void read_name(struct perf_reader *reader, const struct perf_record *record,
		      struct history_event *event)
{
	struct span name = span_text(span_from(record->body, 8));

	memcpy(event->name, name.bytes, MIN(name.size, sizeof(event->name) - 1));
	if (!(record->misc & MISC_COMM_EXEC))
		return;
	event->kind = HISTORY_EXEC;
	if (event->time_ns < reader->first_exec) {
		reader->first_exec = event->time_ns;
		reader->first_exec_pid = event->pid;
	}
}

static void read_fork_or_exit(const struct perf_record *record, struct history_event *event)
{
	event->tid = (int32_t)span_u32(record->body, 8);
	event->parent = (int32_t)span_u32(record->body, event->tid == event->pid ? 4 : 12);
	if (record->type == RECORD_EXIT)
		event->kind = HISTORY_EXIT;
	/* A process that was there before the recording has long left its parent's mappings. */
	else if (event->time_ns && !(record->misc & MISC_FORK_SYNTHESIZED))
		event->kind = HISTORY_FORK;
}

static void note_start(struct perf_reader *reader, const struct history_event *event)
{
	if (reader->first_start == UINT64_MAX)
		reader->only_tid = event->tid;
	if (reader->only_tid != event->tid)
		reader->only_tid = TID_UNKNOWN;
	reader->first_start = MIN(reader->first_start, event->time_ns);
}

/* An event with no name says only which process a thread is in. Most repeat what is known. */
static int add_if_news(struct perf_reader *reader, const struct history_event *event,
		       struct cst_error **error)
{
	struct hash_entry *entry = hash_map_put(&reader->process_of_thread, event->tid, 0);
	uint64_t process = event->pid + 1ULL;

	if (!entry)
		return error_no_memory(error);
	if (event->kind == HISTORY_NAME && !event->name[0] && entry->number == process)
		return 0;
	entry->number = process;
	return perf_add_event(reader, &reader->capture->history, event, error);
}

int perf_take_thread_record(struct perf_reader *reader, const struct perf_record *record,
			    struct cst_error **error)
{
	struct history_event event = { .time_ns = record->trailer.time_ns,
				       .kind = HISTORY_NAME,
				       .pid = (int32_t)span_u32(record->body, 0),
				       .tid = (int32_t)span_u32(record->body, 4) };

	switch (record->type) {
	case RECORD_COMM:
		read_name(reader, record, &event);
		break;
	case RECORD_FORK:
	case RECORD_EXIT:
		read_fork_or_exit(record, &event);
		break;
	case RECORD_ITRACE_START:
		note_start(reader, &event);
		break;
	case RECORD_SWITCH_CPU_WIDE:
		event.pid = record->trailer.pid;
		event.tid = record->trailer.tid;
		break;
	default:
		return 0;
	}
	return event.pid < 0 || event.tid < 0 ? 0 : add_if_news(reader, &event, error);
}
