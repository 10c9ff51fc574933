/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/sideband.h"

#include <sys/mman.h>

#include "common/util/cleanup.h"
#include "daemon/hw/clock.h"

int sideband_attach(struct sideband *sideband, pid_t tid, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);

	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
	attributes.task = 1;
	sideband->is_wide = tid == EVERY_THREAD;
	return perf_set_add_each_cpu(&sideband->events, &attributes, tid, error);
}

struct maps_line sideband_parse_mapping(const struct perf_record *record)
{
	const struct mapping_record given = perf_parse_mapping(record);
	char *path = strndup((const char *)given.path.bytes, given.path.size);

	return (struct maps_line){
		.start = given.event.address,
		.end = given.event.address + given.event.size,
		.offset = given.event.offset,
		.inode = given.inode,
		.major = given.major,
		.minor = given.minor,
		.is_executable = true,
		.is_writable = given.protection & PROT_WRITE,
		.is_shared = given.flags & MAP_SHARED,
		.is_deleted = path && maps_cut_deleted(path),
		.path = path,
	};
}

static bool add_mapping(struct process_tracker *tracker, const struct perf_record *record)
{
	const struct history_event event = perf_parse_mapping(record).event;
	const struct maps_line mapping = sideband_parse_mapping(record);
	cleanup_free char *path = (char *)mapping.path;

	return path &&
	       process_tracker_add_mapping(tracker, event.pid, event.tid, event.time_ns, &mapping);
}

static bool add_thread_event(struct sideband *sideband, struct members *members,
			     const struct perf_record *record)
{
	const struct thread_record thread = perf_parse_thread(record);

	if (thread.event.pid <= 0)
		return true;
	if (thread.event.kind == HISTORY_NAME && sideband->takes_name &&
	    sideband->takes_name(sideband->context, &thread.event))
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
