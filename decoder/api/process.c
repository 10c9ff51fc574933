/* SPDX-License-Identifier: Apache-2.0 */
#include <cstrace/process.h>

#include "common/format/crash.h"
#include "common/util/hash-map.h"
#include "common/util/sorted.h"
#include "decoder/input/capture.h"

typedef ARRAY(struct cst_recorded_thread) thread_list;

/* @living leads from a thread's ID to its index plus one. An ID can be used again after an exit. */
static bool note_event(thread_list *threads, struct hash_map *living,
		       const struct history_event *event)
{
	struct hash_entry *entry = hash_map_put(living, event->tid, 0);
	struct cst_recorded_thread *thread;

	if (!entry)
		return false;
	if (!threads->items || !entry->number || event->kind == HISTORY_FORK) {
		if (!array_append(threads,
				  (struct cst_recorded_thread){ event->pid, event->tid, "",
								event->time_ns, CST_TIME_END }))
			return false;
		entry->number = threads->count;
	}
	thread = &threads->items[entry->number - 1];
	if (event->name[0])
		memcpy(thread->name, event->name, sizeof(thread->name) - 1);
	if (event->kind == HISTORY_EXIT) {
		thread->last_time = event->time_ns;
		entry->number = 0;
	}
	return true;
}

/* A thread that was never renamed has the name that it inherited, which only a replay knows. */
static void name_thread(const struct cst_capture *capture, struct cst_recorded_thread *thread)
{
	struct window birth = { thread->first_time, thread->first_time };
	struct thread_view view;

	if (!thread->name[0] &&
	    process_table_view(capture->processes, thread->tid, birth, &view, NULL) == 0)
		snprintf(thread->name, sizeof(thread->name), "%s", view.name ?: "");
}

ssize_t cst_capture_threads(const struct cst_capture *capture, struct cst_recorded_thread **threads,
			    struct cst_error **error)
{
	struct hash_map living = { 0 };
	thread_list list = { 0 };
	bool has_memory = true;

	array_for_each(event, &capture->history)
		if (event->kind != HISTORY_MAP && event->kind != HISTORY_UNMAP)
			has_memory = has_memory && note_event(&list, &living, event);
	hash_map_free(&living);
	if (!has_memory)
		array_free(&list);
	array_for_each(thread, &list)
		name_thread(capture, thread);
	*threads = list.items;
	return has_memory ? (ssize_t)list.count : error_no_memory(error);
}

static const struct address_space *space_of(const struct cst_capture *capture, int32_t tid,
					    uint64_t time, struct cst_error **error)
{
	struct thread_view view;

	if (process_table_view(capture->processes, tid, (struct window){ time, time }, &view,
			       error) < 0)
		return NULL;
	return view.space;
}

static bool find_mapping(const struct address_space *space, uint64_t address,
			 struct cst_mapping *mapping)
{
	struct mapping found;
	bool is_mapped = address_space_find(space, address, 0, &found);

	*mapping = (struct cst_mapping){ found.start, found.end, found.image, found.offset };
	return is_mapped && found.image;
}

int cst_capture_find_mapping(const struct cst_capture *capture, int32_t tid, uint64_t time,
			     uint64_t address, struct cst_mapping *mapping,
			     struct cst_error **error)
{
	const struct address_space *space = space_of(capture, tid, time, error);

	return space ? find_mapping(space, address, mapping) : -1;
}

ssize_t cst_capture_mappings(const struct cst_capture *capture, int32_t tid, uint64_t time,
			     struct cst_mapping **mappings, struct cst_error **error)
{
	const struct address_space *space = space_of(capture, tid, time, error);
	ARRAY(struct cst_mapping) list = { 0 };
	struct cst_mapping mapping;

	if (!space)
		return -1;
	for (uint64_t address = 0; address < UINT64_MAX; address = MAX(mapping.end, address + 1)) {
		if (find_mapping(space, address, &mapping) && !array_append(&list, mapping)) {
			array_free(&list);
			return error_no_memory(error);
		}
	}
	*mappings = list.items;
	return list.count;
}

bool cst_capture_crash(const struct cst_capture *capture, struct cst_crash *crash)
{
	const struct crash *known = &capture->crash;

	*crash = (struct cst_crash){ known->signal,	signal_name(known->signal),
				     known->pid,	known->tid,
				     known->time_ns,	known->pc,
				     known->address,	known->has_pc,
				     known->has_address };
	return known->signal;
}

static size_t pauses_up_to(const struct cst_capture *capture, uint64_t time)
{
	if (!capture->clock.is_known)
		return capture->pauses.count;
	return PARTITION_POINT(i, capture->pauses.count, capture->pauses.items[i].end <= time);
}

bool cst_capture_next_pause(const struct cst_capture *capture, uint64_t time,
			    struct cst_pause *pause)
{
	size_t at = pauses_up_to(capture, time);

	if (at < capture->pauses.count)
		*pause = (struct cst_pause){ capture->pauses.items[at].begin,
					     capture->pauses.items[at].end };
	return at < capture->pauses.count;
}

uint64_t cst_capture_paused(const struct cst_capture *capture, uint64_t begin, uint64_t end)
{
	const struct window *pauses = capture->pauses.items;
	uint64_t sum = 0;

	for (size_t i = pauses_up_to(capture, begin);
	     i < capture->pauses.count && pauses[i].begin < end && begin < end; i++)
		sum += MIN(pauses[i].end, end) - MAX(pauses[i].begin, begin);
	return sum;
}

/* An exec maps the program before anything else. */
const struct cst_image *cst_capture_program(const struct cst_capture *capture)
{
	const struct cst_image *image = NULL;

	array_for_each(event, &capture->history) {
		if (!capture->main_pid || event->pid != capture->main_pid)
			continue;
		if (event->kind == HISTORY_EXEC)
			image = NULL;
		else if (event->kind == HISTORY_MAP && !image)
			image = cst_capture_image(capture, event->image);
	}
	return image;
}
