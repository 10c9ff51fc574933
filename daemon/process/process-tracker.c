/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/process-tracker.h"

#include "common/format/mapping.h"
#include "common/format/runtime-names.h"

struct tracked_process *process_tracker_find(const struct process_tracker *tracker, pid_t pid)
{
	const struct hash_entry *entry = hash_map_find(&tracker->by_pid, pid, 0);

	return entry ? entry->pointer : NULL;
}

static void bury(struct process_tracker *tracker, struct tracked_process *process, uint64_t time_ns)
{
	process->death = time_ns;
	tracker->dead_count++;
	hash_map_remove(&tracker->by_pid, process->pid, 0);
	hash_map_free(&process->threads);
	array_free(&process->mappings);
}

void process_tracker_end(struct process_tracker *tracker, pid_t pid, uint64_t time_ns)
{
	struct tracked_process *process = process_tracker_find(tracker, pid);

	if (process)
		bury(tracker, process, time_ns);
}

static struct tracked_process *create(struct process_tracker *tracker, pid_t pid, uint64_t time_ns)
{
	cleanup_free struct tracked_process *process = calloc(1, sizeof(*process));
	struct hash_entry *entry;

	process_tracker_end(tracker, pid, time_ns);
	if (!process || !array_reserve(&tracker->processes, 1) ||
	    !(entry = hash_map_put(&tracker->by_pid, pid, 0)))
		return NULL;
	process->pid = pid;
	tracker->processes.items[tracker->processes.count++] = process;
	return entry->pointer = TAKE(process);
}

static bool log_event(struct process_tracker *tracker, struct tracked_process *process,
		      const struct history_event *event)
{
	tracker->event_count++;
	return array_append(&process->log, *event);
}

static bool name_thread(struct process_tracker *tracker, struct tracked_process *process,
			const struct history_event *event)
{
	struct hash_entry *thread = hash_map_put(&process->threads, event->tid, 0);

	if (thread)
		thread->number = process->log.count;
	return thread && log_event(tracker, process, event);
}

static bool note_change(struct process_tracker *tracker, const struct history_event *event,
			bool moves_filter)
{
	struct code_change *change = NULL;

	tracker->last_change = event->time_ns;
	array_for_each(known, &tracker->changes)
		if (known->tid == event->tid)
			change = known;
	if (!change) {
		if (!(change = array_push(&tracker->changes)))
			return false;
		*change = (struct code_change){ event->pid, event->tid, event->time_ns, false };
	}
	change->moves_filter |= moves_filter;
	return true;
}

static bool add_fork(struct process_tracker *tracker, struct history_event event)
{
	const struct tracked_process *parent = process_tracker_find(tracker, event.parent);
	const struct hash_entry *name =
		parent ? hash_map_find(&parent->threads, parent->pid, 0) : NULL;
	struct tracked_process *process =
		event.pid == event.tid ? NULL : process_tracker_find(tracker, event.pid);

	if (name)
		memcpy(event.name, parent->log.items[name->number].name, sizeof(event.name));
	if (process)
		return name_thread(tracker, process, &event);
	process = create(tracker, event.pid, event.time_ns);
	if (!process || !name_thread(tracker, process, &event))
		return false;
	for (size_t i = 0; parent && i < parent->mappings.count; i++) {
		struct history_event copy = parent->mappings.items[i];

		copy.time_ns = event.time_ns;
		copy.pid = copy.tid = event.pid;
		process->inherited++;
		if (!array_append(&process->mappings, copy) || !log_event(tracker, process, &copy))
			return false;
	}
	return true;
}

static bool add_map(struct process_tracker *tracker, struct tracked_process *process,
		    const struct history_event *event)
{
	const struct code_file *file = code_files_get(&tracker->files, event->image);
	bool replaces = false, moves_filter;

	array_for_each(old, &process->mappings) {
		if (mappings_agree(old, event) && old->address <= event->address &&
		    mapping_end(old) >= mapping_end(event))
			return true;
		replaces |= mappings_overlap(old, event) && !mappings_agree(old, event);
	}
	if (!mappings_remove(&process->mappings, event) ||
	    !array_append(&process->mappings, *event))
		return false;
	moves_filter =
		tracker->on_mapping && tracker->on_mapping(tracker->context, event, file->path);
	return log_event(tracker, process, event) &&
	       (!(replaces || moves_filter) || note_change(tracker, event, moves_filter));
}

static bool add_exit(struct process_tracker *tracker, struct tracked_process *process,
		     const struct history_event *event)
{
	hash_map_remove(&process->threads, event->tid, 0);
	if (process->threads.count == 0)
		bury(tracker, process, event->time_ns);
	return log_event(tracker, process, event);
}

bool process_tracker_add(struct process_tracker *tracker, const struct history_event *event)
{
	struct tracked_process *process = process_tracker_find(tracker, event->pid);

	if (event->kind == HISTORY_FORK)
		return add_fork(tracker, *event);
	if (event->kind == HISTORY_EXIT)
		return !process || add_exit(tracker, process, event);
	if (!process && !(process = create(tracker, event->pid, event->time_ns)))
		return false;
	if (event->kind == HISTORY_MAP)
		return add_map(tracker, process, event);
	if (event->kind == HISTORY_EXEC) {
		process->mappings.count = 0;
		hash_map_free(&process->threads);
		if (!note_change(tracker, event, false))
			return false;
	}
	return name_thread(tracker, process, event);
}

bool process_tracker_add_mapping(struct process_tracker *tracker, pid_t pid, pid_t tid,
				 uint64_t time_ns, const struct maps_line *mapping)
{
	const struct code_file *file;
	struct history_event event = {
		.time_ns = time_ns,
		.kind = HISTORY_MAP,
		.pid = pid,
		.tid = tid,
		.address = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = mapping->offset,
	};

	/* That is mapped only to announce it, and grows for as long as its process runs. */
	if (jitdump_pid(mapping->path))
		return true;
	if (!(file = code_files_open(&tracker->files, pid, mapping)))
		return false;
	event.image = file->id;
	if (code_file_is_anonymous(file))
		event.offset = event.address;
	/* A loader maps a file whole and then unmaps parts, of which the kernel says nothing. */
	if (event.offset < file->code_end)
		event.size = MIN(event.size, ((file->code_end - 1) | 0xfff) + 1 - event.offset);
	return process_tracker_add(tracker, &event);
}

void process_tracker_postpone(struct process_tracker *tracker, const struct code_change *change,
			      uint64_t time_ns)
{
	struct tracked_process *process = process_tracker_find(tracker, change->pid);

	tracker->last_change = time_ns;
	for (size_t i = process ? process->log.count : 0; i-- > 0;) {
		struct history_event *event = &process->log.items[i];

		if (event->time_ns < change->time_ns)
			break;
		if (event->tid == change->tid &&
		    (event->kind == HISTORY_MAP || event->kind == HISTORY_EXEC))
			event->time_ns = time_ns;
	}
}

static void process_free(struct tracked_process *process)
{
	array_free(&process->log);
	array_free(&process->mappings);
	hash_map_free(&process->threads);
	free(process);
}

static void sweep_files(struct process_tracker *tracker)
{
	tracker->event_count = 0;
	array_for_each(process, &tracker->processes) {
		tracker->event_count += (*process)->log.count;
		array_for_each(event, &(*process)->log)
			if (event->kind == HISTORY_MAP)
				code_files_get(&tracker->files, event->image)->is_in_use = true;
	}
	code_files_sweep(&tracker->files);
}

/* The living come first, then the dead from the latest. */
static int compare_deaths(const void *a, const void *b)
{
	return COMPARE((*(struct tracked_process *const *)b)->death - 1,
		       (*(struct tracked_process *const *)a)->death - 1);
}

void process_tracker_forget_dead(struct process_tracker *tracker, uint64_t time_ns, size_t kept)
{
	array_sort(&tracker->processes, compare_deaths);
	while (tracker->dead_count) {
		struct tracked_process *last =
			tracker->processes.items[tracker->processes.count - 1];

		if (last->death >= time_ns && tracker->dead_count <= kept)
			break;
		process_free(last);
		tracker->processes.count--;
		tracker->dead_count--;
	}
	sweep_files(tracker);
}

static bool restate(struct tracked_process *process)
{
	history_log log = { 0 };
	bool has_memory = true;

	hash_map_for_each(thread, &process->threads) {
		struct history_event name = process->log.items[thread->number];

		name.kind = HISTORY_NAME;
		has_memory &= array_append(&log, name);
	}
	array_for_each(mapping, &process->mappings) {
		mapping->tid = process->pid;
		has_memory &= array_append(&log, *mapping);
	}
	if (!has_memory) {
		array_free(&log);
		return false;
	}
	for (size_t i = 0; i < log.count && log.items[i].kind == HISTORY_NAME; i++)
		hash_map_find(&process->threads, log.items[i].tid, 0)->number = i;
	array_free(&process->log);
	process->log = log;
	process->inherited = 0;
	return true;
}

bool process_tracker_forget_past(struct process_tracker *tracker)
{
	array_for_each(process, &tracker->processes)
		if (!(*process)->death && !restate(*process))
			return false;
	process_tracker_forget_dead(tracker, UINT64_MAX, 0);
	return true;
}

void process_tracker_forget_all(struct process_tracker *tracker)
{
	array_for_each(process, &tracker->processes)
		if (!(*process)->death)
			bury(tracker, *process, 1);
	process_tracker_forget_dead(tracker, UINT64_MAX, 0);
}

void process_tracker_free(struct process_tracker *tracker)
{
	array_for_each(process, &tracker->processes)
		process_free(*process);
	array_free(&tracker->processes);
	array_free(&tracker->changes);
	hash_map_free(&tracker->by_pid);
	code_files_free(&tracker->files);
}
