/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/capture/journal.h"

static struct journal_process *find(const struct journal *journal, pid_t pid)
{
	const struct hash_entry *entry = hash_map_find(&journal->by_pid, pid, 0);

	return entry ? entry->pointer : NULL;
}

bool journal_is_alive(const struct journal *journal, pid_t pid)
{
	return find(journal, pid);
}

static void bury(struct journal *journal, struct journal_process *process, uint64_t moment)
{
	process->death = moment;
	journal->dead_count++;
	hash_map_remove(&journal->by_pid, process->pid, 0);
	hash_map_free(&process->threads);
	array_free(&process->mappings);
}

static struct journal_process *create(struct journal *journal, pid_t pid, uint64_t moment)
{
	cleanup_free struct journal_process *process = calloc(1, sizeof(*process));
	struct journal_process *namesake = find(journal, pid);
	struct hash_entry *entry;

	if (namesake)
		bury(journal, namesake, moment);
	if (!process || !array_reserve(&journal->processes, 1) ||
	    !(entry = hash_map_put(&journal->by_pid, pid, 0)))
		return NULL;
	process->pid = pid;
	journal->processes.items[journal->processes.count++] = process;
	return entry->pointer = TAKE(process);
}

static bool log_event(struct journal *journal, struct journal_process *process,
		      const struct history_event *event)
{
	journal->event_count++;
	return array_append(&process->log, *event);
}

static bool name_thread(struct journal *journal, struct journal_process *process,
			const struct history_event *event)
{
	struct hash_entry *thread = hash_map_put(&process->threads, event->tid, 0);

	if (thread)
		thread->number = process->log.count;
	return thread && log_event(journal, process, event);
}

static bool note_change(struct journal *journal, const struct history_event *event,
			bool moves_filter)
{
	struct journal_change *change = NULL;

	journal->last_change = event->moment;
	array_for_each(known, &journal->changes)
		if (known->tid == event->tid)
			change = known;
	if (!change) {
		if (!(change = array_push(&journal->changes)))
			return false;
		*change = (struct journal_change){ event->pid, event->tid, event->moment, 0, 0 };
	}
	change->is_exec |= event->kind == HISTORY_EXEC;
	change->moves_filter |= moves_filter;
	return true;
}

static bool add_fork(struct journal *journal, struct history_event event)
{
	const struct journal_process *parent = find(journal, event.parent);
	const struct hash_entry *name =
		parent ? hash_map_find(&parent->threads, parent->pid, 0) : NULL;
	struct journal_process *process = event.pid == event.tid ? NULL : find(journal, event.pid);

	if (name)
		memcpy(event.name, parent->log.items[name->number].name, sizeof(event.name));
	if (process)
		return name_thread(journal, process, &event);
	process = create(journal, event.pid, event.moment);
	if (!process || !name_thread(journal, process, &event))
		return false;
	for (size_t i = 0; parent && i < parent->mappings.count; i++) {
		struct history_event copy = parent->mappings.items[i];

		copy.moment = event.moment;
		copy.pid = copy.tid = event.pid;
		process->inherited++;
		if (!array_append(&process->mappings, copy) || !log_event(journal, process, &copy))
			return false;
	}
	return true;
}

static bool overlap(const struct history_event *a, const struct history_event *b)
{
	return a->address < b->address + b->size && b->address < a->address + a->size;
}

static bool agree(const struct history_event *a, const struct history_event *b)
{
	return a->image == b->image && a->address - a->offset == b->address - b->offset;
}

/* Takes @event's addresses out of the present mappings, which have room for one more. */
static void carve(history_log *mappings, const struct history_event *event)
{
	uint64_t end = event->address + event->size;

	for (size_t i = mappings->count; i-- > 0;) {
		struct history_event old = mappings->items[i], rest = old;

		if (!overlap(&old, event))
			continue;
		if (old.address < event->address)
			mappings->items[i].size = event->address - old.address;
		else
			mappings->items[i] = mappings->items[--mappings->count];
		if (old.address + old.size > end) {
			rest.address = end;
			rest.offset += end - old.address;
			rest.size -= end - old.address;
			mappings->items[mappings->count++] = rest;
		}
	}
}

static bool add_map(struct journal *journal, struct journal_process *process,
		    const struct history_event *event)
{
	const struct code_file *file = code_files_get(&journal->files, event->image);
	bool replaces = false, moves_filter;

	array_for_each(old, &process->mappings) {
		if (agree(old, event) && old->address <= event->address &&
		    old->address + old->size >= event->address + event->size)
			return true;
		replaces |= overlap(old, event) && !agree(old, event);
	}
	if (!array_reserve(&process->mappings, 2))
		return false;
	carve(&process->mappings, event);
	process->mappings.items[process->mappings.count++] = *event;
	moves_filter =
		journal->on_mapping && journal->on_mapping(journal->context, event, file->path);
	return log_event(journal, process, event) &&
	       (!(replaces || moves_filter) || note_change(journal, event, moves_filter));
}

static bool add_exit(struct journal *journal, struct journal_process *process,
		     const struct history_event *event)
{
	hash_map_remove(&process->threads, event->tid, 0);
	if (process->threads.count == 0)
		bury(journal, process, event->moment);
	return log_event(journal, process, event);
}

bool journal_add(struct journal *journal, const struct history_event *event)
{
	struct journal_process *process = find(journal, event->pid);

	if (event->kind == HISTORY_FORK)
		return add_fork(journal, *event);
	if (event->kind == HISTORY_EXIT)
		return !process || add_exit(journal, process, event);
	if (!process && !(process = create(journal, event->pid, event->moment)))
		return false;
	if (event->kind == HISTORY_MAP)
		return add_map(journal, process, event);
	if (event->kind == HISTORY_EXEC) {
		process->mappings.count = 0;
		hash_map_free(&process->threads);
		if (!note_change(journal, event, false))
			return false;
	}
	return name_thread(journal, process, event);
}

bool journal_add_mapping(struct journal *journal, pid_t pid, pid_t tid, uint64_t moment,
			 const struct maps_line *mapping)
{
	const struct code_file *file = code_files_open(&journal->files, pid, mapping);
	struct history_event event = {
		.moment = moment,
		.kind = HISTORY_MAP,
		.pid = pid,
		.tid = tid,
		.address = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = mapping->offset,
	};

	if (!file)
		return false;
	event.image = file->id;
	if (code_file_is_anonymous(file))
		event.offset = event.address;
	/* A loader maps a file whole and then unmaps parts, of which the kernel says nothing. */
	if (event.offset < file->code_end)
		event.size = MIN(event.size, ((file->code_end - 1) | 0xfff) + 1 - event.offset);
	return journal_add(journal, &event);
}

void journal_postpone(struct journal *journal, const struct journal_change *change, uint64_t moment)
{
	struct journal_process *process = find(journal, change->pid);

	journal->last_change = moment;
	for (size_t i = process ? process->log.count : 0; i-- > 0;) {
		struct history_event *event = &process->log.items[i];

		if (event->moment < change->moment)
			break;
		if (event->tid == change->tid &&
		    (event->kind == HISTORY_MAP || event->kind == HISTORY_EXEC))
			event->moment = moment;
	}
}

static void process_free(struct journal_process *process)
{
	array_free(&process->log);
	array_free(&process->mappings);
	hash_map_free(&process->threads);
	free(process);
}

static void sweep_files(struct journal *journal)
{
	journal->event_count = 0;
	array_for_each(process, &journal->processes) {
		journal->event_count += (*process)->log.count;
		array_for_each(event, &(*process)->log)
			if (event->kind == HISTORY_MAP)
				code_files_get(&journal->files, event->image)->is_in_use = true;
	}
	code_files_sweep(&journal->files);
}

/* The living come first, then the dead from the latest. */
static int compare_deaths(const void *a, const void *b)
{
	return COMPARE((*(struct journal_process *const *)b)->death - 1,
		       (*(struct journal_process *const *)a)->death - 1);
}

void journal_forget_dead(struct journal *journal, uint64_t moment, size_t kept)
{
	array_sort(&journal->processes, compare_deaths);
	while (journal->dead_count) {
		struct journal_process *last =
			journal->processes.items[journal->processes.count - 1];

		if (last->death >= moment && journal->dead_count <= kept)
			break;
		process_free(last);
		journal->processes.count--;
		journal->dead_count--;
	}
	sweep_files(journal);
}

static bool restate(struct journal_process *process)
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

bool journal_forget_past(struct journal *journal)
{
	array_for_each(process, &journal->processes)
		if (!(*process)->death && !restate(*process))
			return false;
	journal_forget_dead(journal, UINT64_MAX, 0);
	return true;
}

void journal_forget_all(struct journal *journal)
{
	array_for_each(process, &journal->processes)
		if (!(*process)->death)
			bury(journal, *process, 1);
	journal_forget_dead(journal, UINT64_MAX, 0);
}

void journal_free(struct journal *journal)
{
	array_for_each(process, &journal->processes)
		process_free(*process);
	array_free(&journal->processes);
	array_free(&journal->changes);
	hash_map_free(&journal->by_pid);
	code_files_free(&journal->files);
}
