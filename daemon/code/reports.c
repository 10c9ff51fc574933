/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/reports.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "daemon/hw/clock.h"
#include "daemon/hw/sysfs.h"
#include "daemon/hw/tracepoint.h"
#include "daemon/process/sideband.h"

#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe"
/* Every write through ptrace() or /proc/PID/mem ends in this function of the kernel. */
#define FOREIGN_WRITE "copy_to_user_page"

enum {
	/* Where a sample has each fact. The last is a return probe's only. */
	SAMPLE_TIME = 8,
	SAMPLE_X0 = 24,
	SAMPLE_X1 = 32,
	SAMPLE_X3 = 40,
	SAMPLE_X8 = 48,
	SAMPLE_KERNEL_X0 = 64,
	SAMPLED_REGISTERS = 1 << 0 | 1 << 1 | 1 << 3 | 1 << 8,
	RETURN_PROBE = 1,
};

/* arm64's numbers. */
enum { CALL_PTRACE = 117, CALL_MREMAP = 216 };

int code_reports_attach(struct code_reports *reports, pid_t tid, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);

	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
	attributes.task = 1;
	return perf_set_add_each_cpu(&reports->events, &attributes, tid, error);
}

static struct perf_event_attr call_attributes(uint32_t type, pid_t tid)
{
	struct perf_event_attr attributes = perf_attributes(type, tid);

	attributes.sample_period = attributes.wakeup_events = 1;
	attributes.sample_type |= PERF_SAMPLE_REGS_USER;
	attributes.sample_regs_user = SAMPLED_REGISTERS;
	return attributes;
}

static bool attach_tracepoint(struct code_reports *reports, pid_t tid, const char *name,
			      const char *filter)
{
	struct perf_event_attr attributes = call_attributes(PERF_TYPE_TRACEPOINT, tid);
	unsigned int id = 0;
	cleanup_free char *format = tracepoint_format(name, &id, NULL);
	bool is_attached;

	attributes.config = id;
	reports->events.filter = filter;
	is_attached =
		format && perf_set_add_each_cpu(&reports->events, &attributes, tid, NULL) == 0;
	reports->events.filter = NULL;
	return is_attached;
}

/*
 * A probe must not be inherited: the kernel would read its function's name from the memory of the
 * program that forks, and fail the fork.
 */
static void attach_probe(struct code_reports *reports, const char *function, bool is_at_return)
{
	uint32_t type = sysfs_number_or(&(struct sysfs_dir){ AT_FDCWD, KPROBE_PMU }, "type", 0);
	struct perf_event_attr attributes = call_attributes(type, EVERY_THREAD);

	attributes.kprobe_func = (uintptr_t)function;
	if (is_at_return) {
		attributes.config = RETURN_PROBE;
		attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
		attributes.sample_regs_intr = 1 << 0;
	}
	if (type)
		perf_set_add_each_cpu(&reports->events, &attributes, EVERY_THREAD, NULL);
}

void code_reports_attach_tracepoints(struct code_reports *reports, pid_t tid)
{
	if (!attach_tracepoint(reports, tid, "syscalls/sys_exit_mremap", NULL))
		return code_reports_attach_probes(reports);
	/* The requests are PTRACE_POKETEXT and PTRACE_POKEDATA. Linux 5.17 brought ".ustring". */
	if (!attach_tracepoint(reports, tid, "syscalls/sys_enter_openat",
			       "flags & 3 && filename.ustring ~ \"*mem\"") ||
	    !attach_tracepoint(reports, tid, "syscalls/sys_enter_ptrace",
			       "request == 4 || request == 5"))
		attach_probe(reports, FOREIGN_WRITE, false);
}

void code_reports_attach_probes(struct code_reports *reports)
{
	attach_probe(reports, "__arm64_sys_mremap", true);
	attach_probe(reports, FOREIGN_WRITE, false);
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

static struct code_report parse_call(struct span body)
{
	bool is_probe = body.size > SAMPLE_KERNEL_X0;
	uint64_t call = is_probe ? CALL_MREMAP : span_u64(body, SAMPLE_X8);

	return (struct code_report){
		.kind = call == CALL_MREMAP   ? REPORT_MOVED
			: call == CALL_PTRACE ? REPORT_POKE
					      : REPORT_MEMORY_OPENED,
		.time_ns = span_u64(body, SAMPLE_TIME),
		.pid = (pid_t)span_u32(body, 0),
		.tid = (pid_t)span_u32(body, 4),
		.target = (pid_t)span_u32(body, SAMPLE_X1),
		.is_fixed = span_u64(body, SAMPLE_X3) & MREMAP_FIXED,
		.mapping.start = span_u64(body, is_probe ? SAMPLE_KERNEL_X0 : SAMPLE_X0),
	};
}

static bool parse(const struct perf_record *record, struct code_report *report)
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
		*report = parse_call(record->body);
		return true;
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

		if (!parse(&next.record, &report))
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
