/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/reports.h"

#include "daemon/hw/clock.h"
#include "daemon/hw/tracepoint.h"
#include "daemon/process/sideband.h"

enum {
	/* A sample has the IDs, the time and a size before the tracepoint's record. */
	SAMPLE_TIME_OFFSET = 8,
	TRACEPOINT_OFFSET = 20,
	RETURN_VALUE_OFFSET = TRACEPOINT_OFFSET + 16,
};

int code_reports_attach(struct code_reports *reports, pid_t tid, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);

	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
	attributes.task = 1;
	return perf_set_add_each_cpu(&reports->events, &attributes, tid, error);
}

void code_reports_attach_moves(struct code_reports *reports, pid_t tid)
{
	static const char *const names[] = { "syscalls/sys_enter_mremap",
					     "syscalls/sys_exit_mremap" };
	struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, tid);

	attributes.sample_period = attributes.wakeup_events = 1;
	attributes.sample_type |= PERF_SAMPLE_RAW;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		cleanup_free char *format =
			tracepoint_format(names[i], &reports->move_ids[i], NULL);

		if (!format)
			return;
		attributes.config = reports->move_ids[i];
		reports->events.filter = i ? NULL : "flags & 2"; /* MREMAP_FIXED */
		perf_set_add_each_cpu(&reports->events, &attributes, tid, NULL);
		reports->events.filter = NULL;
	}
}

static void empty_queue(struct code_reports *reports)
{
	array_for_each(report, &reports->queue)
		free((char *)report->mapping.path);
	reports->queue.count = reports->next = 0;
}

void code_reports_free(struct code_reports *reports)
{
	perf_set_free(&reports->events);
	empty_queue(reports);
	array_free(&reports->queue);
}

static bool parse_thread(const struct perf_record *record, struct code_report *report)
{
	const struct history_event event = perf_parse_thread(record).event;

	report->kind = event.kind == HISTORY_FORK   ? REPORT_FORK
		       : event.kind == HISTORY_EXEC ? REPORT_EXEC
						    : REPORT_EXIT;
	report->pid = event.pid;
	report->tid = event.tid;
	report->parent = event.parent;
	return event.kind != HISTORY_NAME && (event.kind != HISTORY_FORK || event.pid == event.tid);
}

static bool parse_move(const struct code_reports *reports, struct span body,
		       struct code_report *report)
{
	bool is_start = (span_u32(body, TRACEPOINT_OFFSET) & 0xffff) == reports->move_ids[0];

	*report = (struct code_report){ .kind = is_start ? REPORT_FIXED_MOVE : REPORT_MOVED,
					.time_ns = span_u64(body, SAMPLE_TIME_OFFSET),
					.pid = (pid_t)span_u32(body, 0),
					.tid = (pid_t)span_u32(body, 4),
					.mapping.start = span_u64(body, RETURN_VALUE_OFFSET) };
	return true;
}

static bool parse(const struct code_reports *reports, const struct perf_record *record,
		  struct code_report *report)
{
	*report = (struct code_report){ REPORT_LOSS, record->trailer.time_ns, record->trailer.pid,
					.tid = record->trailer.tid };
	switch (record->type) {
	case RECORD_MMAP2:
		report->mapping = sideband_parse_mapping(record);
		report->kind = report->mapping.path ? REPORT_MAPPING : REPORT_LOSS;
		return true;
	case RECORD_COMM:
	case RECORD_FORK:
	case RECORD_EXIT:
		return parse_thread(record, report);
	case RECORD_SAMPLE:
		return parse_move(reports, record->body, report);
	default:
		return record->type == RECORD_LOST;
	}
}

void code_reports_refill(struct code_reports *reports)
{
	struct code_report report;
	struct ring_record next;

	/* A sample has no trailer for the rings to be merged by, so the queue is sorted here. */
	while (array_reserve(&reports->queue, 1) && perf_set_next(&reports->events, NEVER, &next)) {
		struct code_report *items = reports->queue.items;
		size_t at = reports->queue.count;

		if (!parse(reports, &next.record, &report))
			continue;
		for (; at > reports->next && items[at - 1].time_ns > report.time_ns; at--)
			items[at] = items[at - 1];
		items[at] = report;
		reports->queue.count++;
	}
}

bool code_reports_next(struct code_reports *reports, struct code_report *report)
{
	if (reports->next == reports->queue.count) {
		empty_queue(reports);
		code_reports_refill(reports);
	}
	if (reports->next == reports->queue.count)
		return false;
	*report = reports->queue.items[reports->next++];
	return true;
}
