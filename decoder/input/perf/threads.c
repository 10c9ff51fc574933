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

static void note_exec(struct perf_reader *reader, const struct history_event *event)
{
	if (event->kind == HISTORY_EXEC && event->time_ns < reader->first_exec) {
		reader->first_exec = event->time_ns;
		reader->first_exec_pid = event->pid;
	}
}

static void settle_fork(const struct perf_record *record, struct history_event *event,
			int32_t parent_tid)
{
	/* A new thread takes its name from the thread that started it. */
	if (event->tid != event->pid)
		event->parent = parent_tid;
	/* A process that was there before the recording has long left its parent's mappings. */
	if (!event->time_ns || record->misc & MISC_FORK_SYNTHESIZED)
		event->kind = HISTORY_NAME;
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
	const struct thread_record thread = perf_parse_thread(record);
	struct history_event event = thread.event;

	switch (record->type) {
	case RECORD_COMM:
		note_exec(reader, &event);
		break;
	case RECORD_FORK:
		settle_fork(record, &event, thread.parent_tid);
		break;
	case RECORD_EXIT:
		break;
	case RECORD_ITRACE_START:
		note_start(reader, &event);
		if (perf_take_slice(reader, record, error) < 0)
			return -1;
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
