/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/capture.h"
#include "decoder/input/code/runtimes.h"

#define KERNEL_START (1ULL << 63)

enum { MAX_CODE_ENTRIES = 1 << 24 };

static const struct cst_image *find_log(const struct cst_capture *capture)
{
	const struct cst_image *image;

	for (size_t i = 0; (image = image_set_get(capture->images, i)); i++)
		if (strcmp(cst_image_path(image), CODE_LOG_PATH) == 0)
			break;
	return image;
}

static int read_entries(struct code_changes *changes, struct span *rest, struct cst_error **error)
{
	struct code_entry entry;

	while (code_log_next(rest, &entry)) {
		if (changes->entries.count + changes->watch.count == MAX_CODE_ENTRIES)
			return error_set(error, CST_ERROR_LIMIT,
					 "the code log is past the limit of %d entries",
					 MAX_CODE_ENTRIES);
		if (entry.kind == CODE_CLOCK) {
			changes->clock_offset = (int64_t)(entry.time_ns - entry.address);
			changes->knows_clock = true;
		} else if (!array_append(entry.kind >= CODE_WRITABLE ? &changes->watch
								     : &changes->entries,
					 entry)) {
			return error_no_memory(error);
		}
	}
	return 0;
}

/* Without the whole log, patched code would be decoded as its file has it. */
static int read_log(struct code_changes *changes, const struct cst_image *log,
		    struct cst_error **error)
{
	uint64_t size;
	struct span file = { cst_image_bytes(log, &size), 0 }, rest;

	file.size = changes->log_size = size;
	changes->overlay.bytes = file.bytes;
	if (file.bytes && span_is(span_first(file, strlen(CODE_LOG_MAGIC)), CODE_LOG_MAGIC)) {
		rest = span_from(file, strlen(CODE_LOG_MAGIC));
		if (read_entries(changes, &rest, error) < 0)
			return -1;
		if (!rest.size)
			return 0;
	}
	error_set(error, CST_ERROR_BAD_INPUT,
		  "%s, the log of the code that changed, is missing or damaged",
		  image_described(log)->file ?: CODE_LOG_PATH);
	return error_hint(error, "copy the capture again, with all of its images folder");
}

static const struct cst_image *add_stand_in(struct cst_capture *capture, const char *path,
					    struct cst_error **error)
{
	int index =
		image_set_add(capture->images, &(struct image_description){ .path = path }, error);

	return index < 0 ? NULL : image_set_get(capture->images, index);
}

int code_changes_read(struct cst_capture *capture, struct cst_error **error)
{
	struct code_overlay *overlay = &capture->changes.overlay;
	const struct cst_image *log = find_log(capture);

	if (log && (read_log(&capture->changes, log, error) < 0 ||
		    !(overlay->generated = add_stand_in(capture, CST_GENERATED_IMAGE, error)) ||
		    !(overlay->unknown = add_stand_in(capture, CST_CHANGED_IMAGE, error))))
		return -1;
	return runtimes_read(capture, error);
}

static struct history_event event_of(const struct code_changes *changes,
				     const struct code_entry *entry)
{
	bool has_bytes = code_kind_has_bytes(entry->kind);

	return (struct history_event){
		.time_ns = entry->time_ns,
		.kind = HISTORY_MAP,
		.pid = entry->pid,
		.tid = TID_UNKNOWN,
		.address = entry->address,
		.size = entry->size,
		.offset = has_bytes ? (uint64_t)(entry->bytes - changes->overlay.bytes)
				    : entry->address,
		.image = has_bytes ? CODE_BYTES : entry->kind,
	};
}

/* The overlay has the same threads and processes as the history, and none of its mappings. */
static bool merge(const struct cst_capture *capture, history_log *events)
{
	array_for_each(event, &capture->history) {
		struct history_event copy = *event;

		copy.size = 0;
		if (copy.pid >= PID_EVERY && copy.kind != HISTORY_SWITCH &&
		    !array_append(events, copy))
			return false;
	}
	array_for_each(entry, &capture->changes.entries)
		if (!array_append(events, event_of(&capture->changes, entry)))
			return false;
	return true;
}

/*
 * A table takes an empty address to hold the next thing that is mapped there. So each address
 * space first says outright that nothing in it has changed.
 */
static bool add_backdrops(const history_log *events, history_log *result)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map covered = { 0 };

	array_for_each(event, events) {
		struct history_event backdrop = *event;
		bool is_birth = event->kind == HISTORY_FORK && event->tid == event->pid;
		bool inherits = is_birth && hash_map_find(&covered, event->parent, 0);

		backdrop.address = backdrop.offset = event->pid == PID_EVERY ? KERNEL_START : 0;
		backdrop.size = KERNEL_START - 1;
		backdrop.image = CODE_AS_MAPPED;
		if (event->kind == HISTORY_EXEC || is_birth)
			hash_map_remove(&covered, event->pid, 0);
		if ((event->size && !hash_map_find(&covered, event->pid, 0) &&
		     !array_append(result, backdrop)) ||
		    ((inherits || event->size) && !hash_map_put(&covered, event->pid, 0)) ||
		    !array_append(result, *event))
			return false;
	}
	return true;
}

int code_changes_apply(struct cst_capture *capture, struct cst_error **error)
{
	struct code_changes *changes = &capture->changes;
	history_log merged = { 0 };
	bool has_memory;

	if (!changes->overlay.bytes)
		return 0;
	process_table_free(TAKE(changes->overlay.table));
	changes->events.count = 0;
	has_memory = merge(capture, &merged) && history_sort(&merged, NULL) == 0 &&
		     add_backdrops(&merged, &changes->events);
	array_free(&merged);
	if (!has_memory)
		return error_no_memory(error);
	changes->overlay.table = process_table_new(&changes->events, capture->images, error);
	process_table_set_overlay(capture->processes, &changes->overlay);
	return changes->overlay.table ? 0 : -1;
}

void code_changes_free(struct code_changes *changes)
{
	process_table_free(changes->overlay.table);
	array_free(&changes->entries);
	array_free(&changes->watch);
	array_free(&changes->events);
}
