/* SPDX-License-Identifier: Apache-2.0 */
/* What follows every reader: the selection, the filters' reach and the process tables. */
#include "common/format/mapping.h"
#include "common/util/hash-map.h"
#include "decoder/image/maps.h"
#include "decoder/input/capture.h"
#include "decoder/input/execs/execs.h"
#include "decoder/protocol/parser.h"

enum { MAX_FILTERED_PARTS = 1 << 20, MAX_PRIVATE_EVENTS = 1 << 20 };

static int select_cpus(struct cst_capture *capture, const struct cst_capture_options *options,
		       struct cst_error **error)
{
	array_for_each(source, &capture->sources)
		source->is_selected = options->cpu_count == 0;
	for (size_t i = 0; i < options->cpu_count; i++)
		array_for_each(source, &capture->sources)
			source->is_selected |= source->public.cpu == options->cpus[i];
	array_for_each(source, &capture->sources)
		if (source->is_selected)
			return 0;
	if (options->cpu_count == 0)
		return 0;
	error_set(error, CST_ERROR_NOT_FOUND, "the capture has no trace source on CPU %d%s",
		  options->cpus[0], options->cpu_count > 1 ? " or the others selected" : "");
	return error_hint(error, "`cstrace info` lists the sources and their CPUs");
}

static int select_threads_and_time(struct selection *selection,
				   const struct cst_capture_options *options,
				   struct cst_error **error)
{
	if (options->time_end && options->time_end < options->time_begin)
		return error_set(error, CST_ERROR_BAD_ARGUMENT,
				 "the selected time ends before it begins");
	selection->time_begin = options->time_begin;
	selection->time_end = options->time_end;
	for (size_t i = 0; i < options->pid_count; i++)
		if (!array_append(&selection->pids, options->pids[i]))
			return error_no_memory(error);
	for (size_t i = 0; i < options->tid_count; i++)
		if (!array_append(&selection->tids, options->tids[i]))
			return error_no_memory(error);
	return 0;
}

static uint64_t saturated_end(uint64_t start, uint64_t size)
{
	return start + MIN(size, UINT64_MAX - start);
}

/* A filter on plain addresses reaches whatever was mapped there. */
static bool add_code_at_addresses(struct cst_capture *capture, const struct manifest_filter *filter)
{
	struct hash_map seen = { 0 };
	bool added = true;

	array_for_each(event, &capture->history) {
		uint64_t start = MAX(filter->offset, event->address);
		uint64_t end = MIN(saturated_end(filter->offset, filter->size),
				   saturated_end(event->address, event->size));
		struct manifest_filter part = { filter->kind, event->image,
						start - event->address + event->offset,
						end - start };

		if (event->kind != HISTORY_MAP || start >= end ||
		    hash_map_find(&seen, hash_pair(part.offset, part.size), part.image))
			continue;
		added = added &&
			hash_map_put(&seen, hash_pair(part.offset, part.size), part.image) &&
			array_append(&capture->filtered_code, part);
	}
	hash_map_free(&seen);
	return added;
}

static int find_filtered_code(struct cst_capture *capture, struct cst_error **error)
{
	array_for_each(filter, &capture->filters) {
		if (filter->kind != FILTER_INCLUDE && filter->kind != FILTER_EXCLUDE)
			continue;
		if (!(filter->image < 0 ? add_code_at_addresses(capture, filter)
					: array_append(&capture->filtered_code, *filter)))
			return error_no_memory(error);
		if (capture->filtered_code.count > MAX_FILTERED_PARTS)
			return error_set(
				error, CST_ERROR_LIMIT,
				"the filters reach more than the limit of %d parts of images",
				MAX_FILTERED_PARTS);
	}
	return 0;
}

static bool has_events_of(const history_log *history, int32_t lowest_pid, int32_t highest_pid)
{
	array_for_each(event, history)
		if (event->pid >= lowest_pid && event->pid <= highest_pid)
			return true;
	return false;
}

/* The table that @pid's source sees: its own mappings are as if every process had them. */
static struct process_table *new_private_table(struct cst_capture *capture, int32_t pid,
					       history_log *history, struct cst_error **error)
{
	array_for_each(event, &capture->history) {
		if (event->pid < PID_EVERY && event->pid != pid)
			continue;
		if (!array_append(history, *event)) {
			error_no_memory(error);
			return NULL;
		}
		history->items[history->count - 1].pid = MAX(event->pid, PID_EVERY);
	}
	return process_table_new(history, capture->images, error);
}

/*
 * An exec reports the loader's code with the size of the whole file in memory, and may then put the
 * vDSO into the hole before its data. Nothing has run by then, so that place never held other code.
 */
static bool trim_around_vdsos(struct cst_capture *capture)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map latest = { 0 };

	array_for_each(event, &capture->history) {
		const struct cst_image *image = image_set_get(capture->images, event->image);
		struct hash_entry *entry;
		struct history_event *loader;

		if (event->kind == HISTORY_EXEC)
			hash_map_remove(&latest, event->pid, 0);
		if (event->kind != HISTORY_MAP || event->pid <= 0 || !image)
			continue;
		if (!(entry = hash_map_put(&latest, event->pid, 0)))
			return false;
		loader = entry->pointer;
		entry->pointer = event;
		if (loader && loader->address < event->address && mappings_overlap(loader, event) &&
		    maps_names_vdso(cst_image_path(image)))
			loader->size = event->address - loader->address;
	}
	return true;
}

static int make_process_tables(struct cst_capture *capture, struct cst_error **error)
{
	bool has_private = has_events_of(&capture->history, INT32_MIN, PID_OF_SOURCE(0));

	if (has_private && capture->history.count * capture->sources.count > MAX_PRIVATE_EVENTS)
		return error_set(error, CST_ERROR_LIMIT,
				 "cores with memories of their own have more than the limit of %d "
				 "mappings in all",
				 MAX_PRIVATE_EVENTS);
	if (!trim_around_vdsos(capture))
		return error_no_memory(error);
	capture->processes =
		has_private ? new_private_table(capture, PID_EVERY, &capture->shared_history, error)
			    : process_table_new(&capture->history, capture->images, error);
	if (!capture->processes)
		return -1;
	array_for_each(source, &capture->sources) {
		int32_t pid = PID_OF_SOURCE(source - capture->sources.items);

		source->processes = capture->processes;
		if (has_private && has_events_of(&capture->history, pid, pid))
			source->processes =
				new_private_table(capture, pid, &source->own_history, error);
		if (!source->processes)
			return -1;
	}
	return 0;
}

static void name_idle_threads(struct cst_capture *capture)
{
	if (!has_events_of(&capture->history, 1, INT32_MAX) ||
	    !process_table_has_kernel(capture->processes))
		return;
	array_for_each(source, &capture->sources)
		if (source->public.cpu >= 0)
			snprintf(source->idle_name, sizeof(source->idle_name), "swapper/%d",
				 source->public.cpu);
}

static void warn_of_data_trace(struct cst_capture *capture)
{
	array_for_each(source, &capture->sources) {
		struct flow_rules rules = { 0 };
		struct parser parser;

		if (source->is_selected && protocol_find(source->public.unit.protocol))
			parser_init(&parser, &source->public.unit, &rules);
		if (rules.has_data_trace)
			capture_warn(capture,
				     "%s has data trace, which is out of scope: only its "
				     "instructions are decoded",
				     source->public.name);
	}
}

int capture_finish(struct cst_capture *capture, const struct cst_capture_options *options,
		   struct cst_error **error)
{
	if (options && (select_cpus(capture, options, error) < 0 ||
			select_threads_and_time(&capture->selection, options, error) < 0))
		return -1;
	if ((!capture->has_mapped_options &&
	     image_set_map_options(capture->images, &capture->history, error) < 0) ||
	    code_changes_read(capture, error) < 0 || find_filtered_code(capture, error) < 0)
		return -1;
	warn_of_data_trace(capture);
	if (make_process_tables(capture, error) < 0 || code_changes_apply(capture, error) < 0)
		return -1;
	name_idle_threads(capture);
	return capture_mark_execs(capture, error);
}
