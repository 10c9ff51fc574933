/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/sideband.h"

#include "common/util/cleanup.h"
#include "daemon/hw/clock.h"

int sideband_attach(struct sideband *sideband, pid_t tid, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
	attributes.task = 1;
	sideband->is_wide = tid == EVERY_THREAD;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		cleanup_error struct cst_error *cause = NULL;

		if (perf_set_add(&sideband->events, &attributes, tid, cpu, &cause) < 0 &&
		    cst_error_errno(cause) != ENODEV)
			return error_move(error, &cause);
	}
	return 0;
}

static bool add_mapping(struct process_tracker *tracker, const struct perf_record *record)
{
	static const char deleted[] = " (deleted)";
	const struct mapping_record given = perf_parse_mapping(record);
	const struct history_event *event = &given.event;
	size_t length = given.path.size;
	cleanup_free char *path = strndup((const char *)given.path.bytes, length);
	const struct maps_line mapping = {
		.start = event->address,
		.end = event->address + event->size,
		.offset = event->offset,
		.inode = given.inode,
		.major = given.major,
		.minor = given.minor,
		.path = path,
	};

	if (!path)
		return false;
	if (length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0)
		path[length - strlen(deleted)] = '\0';
	return process_tracker_add_mapping(tracker, event->pid, event->tid, event->time_ns,
					   &mapping);
}

static bool add_thread_event(struct sideband *sideband, struct members *members,
			     const struct perf_record *record)
{
	const struct thread_record thread = perf_parse_thread(record);

	if (thread.event.pid <= 0)
		return true;
	/* An exec that changes a thread's rights looks like its exit to events that follow it. */
	if (!sideband->is_wide && thread.event.kind == HISTORY_EXIT)
		sideband->escapes += !procfs_is_ending(thread.event.tid);
	return members_note(members, &thread);
}

static bool add_record(struct sideband *sideband, struct members *members,
		       const struct perf_record *record)
{
	const struct trailer *maker = &record->trailer;

	if (record->type == RECORD_LOST) {
		sideband->lost += perf_parse_lost(record);
		members->roster.is_blind = true;
		return true;
	}
	/* A thread outside our PID namespace has no number here. */
	if (maker->pid == 0)
		return true;
	if (record->type == RECORD_MMAP2)
		return !members_have(members, maker->pid, maker->tid) ||
		       add_mapping(&members->tracker, record);
	if (record->type == RECORD_COMM || record->type == RECORD_FORK ||
	    record->type == RECORD_EXIT)
		return add_thread_event(sideband, members, record);
	return true;
}

int sideband_read(struct sideband *sideband, struct members *members, struct cst_error **error)
{
	uint64_t until = now_ns();
	struct ring_record next;

	while (perf_set_next(&sideband->events, until, &next))
		if (!add_record(sideband, members, &next.record))
			return error_no_memory(error);
	return 0;
}

void sideband_free(struct sideband *sideband)
{
	perf_set_free(&sideband->events);
}
