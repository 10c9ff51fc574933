/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/process/replay.h"

enum { MAX_FORK_DEPTH = 1024 };

static void *lookup(const struct hash_map *map, int32_t id)
{
	const struct hash_entry *entry = hash_map_find(map, (uint32_t)id, 0);

	return entry ? entry->pointer : NULL;
}

const struct thread_states *replay_thread(const struct replay *replay, int32_t tid)
{
	return lookup(&replay->threads, tid);
}

static struct layout *last_layout(const struct process *process)
{
	return process->layouts.items[process->layouts.count - 1];
}

static bool add_layout(struct process *process, uint64_t time_ns)
{
	struct layout *layout = calloc(1, sizeof(*layout));

	if (!layout || !array_append(&process->layouts, layout)) {
		free(layout);
		return false;
	}
	layout->time_ns = time_ns;
	return true;
}

static void process_free(struct process *process)
{
	array_for_each(layout, &process->layouts) {
		layout_free(*layout);
		free(*layout);
	}
	array_free(&process->layouts);
	free(process);
}
DEFINE_CLEANUP(struct process *, process_free)

static struct process *process_new(int32_t pid)
{
	CLEANUP(process_free) struct process *process = calloc(1, sizeof(*process));

	if (!process || !add_layout(process, 0))
		return NULL;
	process->pid = pid;
	return TAKE(process);
}

static const struct thread_state *last_state(const struct replay *replay, int32_t tid)
{
	const struct thread_states *thread = replay_thread(replay, tid);

	return thread ? &thread->states.items[thread->states.count - 1] : NULL;
}

static bool set_state(struct replay *replay, int32_t tid, struct thread_state state)
{
	const struct thread_state *last = last_state(replay, tid);
	struct hash_entry *entry;
	struct thread_states *thread;

	if (last && last->process == state.process && last->name == state.name &&
	    last->has_exited == state.has_exited)
		return true;
	entry = hash_map_put(&replay->threads, (uint32_t)tid, 0);
	if (!entry)
		return false;
	thread = entry->pointer = entry->pointer ?: calloc(1, sizeof(*thread));
	return thread && array_append(&thread->states, state);
}

static bool intern_name(struct replay *replay, int32_t tid, const char *text, const char **name)
{
	size_t length = strnlen(text, sizeof(((struct history_event *)NULL)->name));
	struct hash_entry *entry =
		hash_map_put(&replay->names, (uint32_t)tid, hash_bytes(text, length));

	*name = entry ? (entry->pointer = entry->pointer ?: strndup(text, length)) : NULL;
	return *name;
}

/* Notes that @tid is in @process. Without a name in @event it keeps or inherits one. */
static bool note_thread(struct replay *replay, int32_t tid, const struct process *process,
			const struct history_event *event)
{
	struct thread_state state = { .time_ns = event->time_ns,
				      .process = process,
				      .is_born = event->kind == HISTORY_FORK,
				      .has_exited = event->kind == HISTORY_EXIT };
	const struct thread_state *last = last_state(replay, tid);
	const char *name = event->name;

	if (event->kind == HISTORY_FORK)
		last = last_state(replay, event->parent) ?: last_state(replay, process->pid);
	else if (!last || last->process != process)
		last = last_state(replay, process->pid);
	if (!name[0])
		name = last ? last->name : NULL;
	return (!name || intern_name(replay, tid, name, &state.name)) &&
	       set_state(replay, tid, state);
}

static void inherit(struct layout *child, const struct layout *parent)
{
	child->parent = parent->changes.count ? parent : parent->parent;
	child->parent_position = parent->changes.count ?: parent->parent_position;
	child->depth = child->parent ? child->parent->depth + 1 : 0;
}

static struct process *process_of(struct replay *replay, const struct history_event *event)
{
	bool is_born = event->kind == HISTORY_FORK && event->tid == event->pid;
	const struct process *parent = is_born ? lookup(&replay->by_pid, event->parent) : NULL;
	struct hash_entry *entry = hash_map_put(&replay->by_pid, (uint32_t)event->pid, 0);
	struct process *process;

	if (!entry || (entry->pointer && !is_born))
		return entry ? entry->pointer : NULL;
	if (!array_reserve(&replay->processes, 1) || !(process = process_new(event->pid)))
		return NULL;
	entry->pointer = replay->processes.items[replay->processes.count++] = process;
	if (parent)
		inherit(last_layout(process), last_layout(parent));
	if (event->tid != event->pid &&
	    !set_state(replay, event->pid,
		       (struct thread_state){ .time_ns = event->time_ns, .process = process }))
		return NULL;
	return process;
}

static bool apply(struct replay *replay, const struct history_event *event)
{
	struct process *process =
		event->pid == PID_EVERY ? replay->everyone : process_of(replay, event);

	if (!process)
		return false;
	if (event->kind == HISTORY_MAP || event->kind == HISTORY_UNMAP) {
		if (event->size && !array_append(&last_layout(process)->changes, event))
			return false;
		if (process == replay->everyone || (event->tid != event->pid && event->tid <= 0) ||
		    last_state(replay, event->tid))
			return true;
	}
	if (process == replay->everyone)
		return true;
	if (event->kind == HISTORY_EXEC && !add_layout(process, event->time_ns))
		return false;
	return note_thread(replay, event->tid == TID_UNKNOWN ? event->pid : event->tid, process,
			   event);
}

static bool add_switch(struct replay *replay, const struct history_event *event)
{
	struct hash_entry *entry = hash_map_put(&replay->switches, event->source, 0);
	switch_list *list =
		entry ? (entry->pointer = entry->pointer ?: calloc(1, sizeof(*list))) : NULL;

	return list && array_append(list, event);
}

static bool index_process(struct process *process)
{
	array_for_each(layout, &process->layouts)
		if (!layout_index(*layout))
			return false;
	return true;
}

int replay_history(struct replay *replay, const history_log *history, struct cst_error **error)
{
	replay->everyone = process_new(PID_EVERY);
	if (!replay->everyone)
		return error_no_memory(error);
	array_for_each(event, history)
		if (!(event->kind == HISTORY_SWITCH ? add_switch : apply)(replay, event))
			return error_no_memory(error);
	array_for_each(process, &replay->processes) {
		if ((*process)->layouts.items[0]->depth > MAX_FORK_DEPTH)
			return error_set(error, CST_ERROR_LIMIT,
					 "process %d inherits mappings through more than the limit "
					 "of %d forks",
					 (*process)->pid, MAX_FORK_DEPTH);
		if (!index_process(*process))
			return error_no_memory(error);
	}
	return index_process(replay->everyone) ? 0 : error_no_memory(error);
}

void replay_free(struct replay *replay)
{
	if (replay->everyone)
		process_free(replay->everyone);
	array_for_each(process, &replay->processes)
		process_free(*process);
	array_free(&replay->processes);
	hash_map_for_each(entry, &replay->threads) {
		struct thread_states *thread = entry->pointer;

		if (thread)
			array_free(&thread->states);
		free(thread);
	}
	hash_map_for_each(entry, &replay->names)
		free(entry->pointer);
	hash_map_for_each(entry, &replay->switches) {
		switch_list *list = entry->pointer;

		if (list)
			array_free(list);
		free(list);
	}
	hash_map_free(&replay->switches);
	hash_map_free(&replay->threads);
	hash_map_free(&replay->names);
	hash_map_free(&replay->by_pid);
}
