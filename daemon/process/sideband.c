/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/sideband.h"

#include "daemon/hw/clock.h"

struct task_body {
	int32_t pid, parent, tid, parent_tid;
};

struct name_body {
	int32_t pid, tid;
	char name[];
};

struct mapping_body {
	int32_t pid, tid;
	uint64_t address, size, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

int sideband_attach(struct sideband *sideband, pid_t tid, struct cst_error **error)
{
	struct perf_event_attr attributes = perf_dummy_attributes(tid);
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
	attributes.task = 1;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		cleanup_error struct cst_error *cause = NULL;

		if (perf_set_add(&sideband->events, &attributes, tid, cpu, &cause) < 0 &&
		    cst_error_errno(cause) != ENODEV)
			return error_move(error, &cause);
	}
	return 0;
}

static bool add_mapping(struct process_tracker *tracker, struct mapping_body *body,
			uint64_t time_ns)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(body->path);
	const struct maps_line mapping = {
		.start = body->address,
		.end = body->address + body->size,
		.offset = body->offset,
		.inode = body->inode,
		.major = body->major,
		.minor = body->minor,
		.path = body->path,
	};

	if (length > strlen(deleted) && strcmp(body->path + length - strlen(deleted), deleted) == 0)
		body->path[length - strlen(deleted)] = '\0';
	return process_tracker_add_mapping(tracker, body->pid, body->tid, time_ns, &mapping);
}

static bool add_record(struct sideband *sideband, struct process_tracker *tracker,
		       struct ring_record *record)
{
	struct history_event event = { .time_ns = record->trailer.time_ns };
	void *body = record->body;
	const struct task_body *task = body;
	const struct name_body *name = body;

	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		return add_mapping(tracker, body, event.time_ns);
	case PERF_RECORD_COMM:
		event.kind = record->header.misc & PERF_RECORD_MISC_COMM_EXEC ? HISTORY_EXEC
									      : HISTORY_NAME;
		event.pid = name->pid;
		event.tid = name->tid;
		snprintf(event.name, sizeof(event.name), "%.15s", name->name);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event.kind = record->header.type == PERF_RECORD_FORK ? HISTORY_FORK : HISTORY_EXIT;
		event.pid = task->pid;
		event.tid = task->tid;
		event.parent = event.kind == HISTORY_FORK ? task->parent : 0;
		break;
	case PERF_RECORD_LOST:
		sideband->lost += record->body[1];
		return true;
	default:
		return true;
	}
	/* A thread outside our pid namespace has no number here. */
	return event.pid <= 0 || process_tracker_add(tracker, &event);
}

int sideband_read(struct sideband *sideband, struct process_tracker *tracker,
		  struct cst_error **error)
{
	uint64_t until = now_ns();
	struct ring_record record;

	while (perf_set_next(&sideband->events, until, &record))
		if (!add_record(sideband, tracker, &record))
			return error_no_memory(error);
	return 0;
}

void sideband_free(struct sideband *sideband)
{
	perf_set_free(&sideband->events);
}
