/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/input/code/runtimes.h"

#include <libgen.h>
#include <sys/stat.h>

#include "common/format/runtime-names.h"
#include "common/util/text.h"

/* What is known of each process that has a file of either kind, by its ID. */
struct runtimes {
	struct hash_map named_images; /* the index of the image for its anonymous code */
	struct hash_map first_loads; /* the moment of its jitdump's first function */
	history_log loads;
};

static void runtimes_free(struct runtimes *runtimes)
{
	hash_map_free(&runtimes->named_images);
	hash_map_free(&runtimes->first_loads);
	array_free(&runtimes->loads);
}

static int add_names(struct cst_capture *capture, struct runtimes *runtimes, int32_t pid,
		     const char *map, struct cst_error **error)
{
	struct image_description description = { .path = CST_GENERATED_IMAGE, .perf_map = map };
	int index = image_set_add(capture->images, &description, error);
	struct hash_entry *entry = index < 0 ? NULL : hash_map_put(&runtimes->named_images, pid, 0);

	if (!entry)
		return error_no_memory(error);
	entry->number = index;
	return 0;
}

static int read_image(struct cst_capture *capture, struct runtimes *runtimes, uint32_t index,
		      struct cst_error **error)
{
	const struct cst_image *image = image_set_get(capture->images, index);
	const char *path = cst_image_path(image);

	if (!image_described(image)->file)
		return 0;
	if (perf_map_pid(path) && cst_image_file(image))
		return add_names(capture, runtimes, perf_map_pid(path), cst_image_file(image),
				 error);
	if (jitdump_pid(path))
		return jit_loads_map(capture, index, jitdump_pid(path), &runtimes->loads, error);
	return 0;
}

static bool note_first_loads(struct runtimes *runtimes)
{
	for (size_t i = runtimes->loads.count; i-- > 0;) {
		struct hash_entry *entry =
			hash_map_put(&runtimes->first_loads, runtimes->loads.items[i].pid, 0);

		if (!entry)
			return false;
		entry->number = runtimes->loads.items[i].time_ns;
	}
	return true;
}

/* False for a mapping that must go: mprotect() reports anew the memory that holds functions. */
static bool rename_anonymous(const struct runtimes *runtimes, struct history_event *map)
{
	const struct hash_entry *named = hash_map_find(&runtimes->named_images, map->pid, 0);
	const struct hash_entry *first = hash_map_find(&runtimes->first_loads, map->pid, 0);

	if (named) {
		map->image = named->number;
		map->offset = map->address;
	}
	return !first || map->time_ns <= first->number;
}

static int rewrite_history(struct cst_capture *capture, const struct runtimes *runtimes,
			   struct cst_error **error)
{
	history_log *history = &capture->history;
	size_t kept = 0;

	array_for_each(event, history)
		if (event->kind != HISTORY_MAP ||
		    !image_is_anonymous(image_set_get(capture->images, event->image)) ||
		    rename_anonymous(runtimes, event))
			history->items[kept++] = *event;
	history->count = kept;
	array_for_each(load, &runtimes->loads)
		if (!array_append(history, *load))
			return error_no_memory(error);
	return history_sort(history, error);
}

int runtimes_read(struct cst_capture *capture, struct cst_error **error)
{
	__attribute__((cleanup(runtimes_free))) struct runtimes runtimes = { 0 };

	for (size_t i = 0, count = image_set_count(capture->images); i < count; i++)
		if (read_image(capture, &runtimes, i, error) < 0)
			return -1;
	if (!runtimes.named_images.count && !runtimes.loads.count)
		return 0;
	if (history_sort(&runtimes.loads, error) < 0)
		return -1;
	if (!note_first_loads(&runtimes))
		return error_no_memory(error);
	return rewrite_history(capture, &runtimes, error)
		       ?: jit_loads_overrule(capture, &runtimes.loads, error);
}

/* Anyone can write to /tmp, so a file there must be the recorder's, the reader's or root's. */
static bool is_usable(const char *path, const struct stat *recording)
{
	struct stat status;

	return path && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       (status.st_uid == recording->st_uid || status.st_uid == geteuid() || !status.st_uid);
}

struct neighbourhood {
	struct cst_capture *capture;
	const char *folder;
	struct stat recording;
	bool is_local;
};

/* The image is named for the process's ID in the capture, which a container hides from it. */
static int add_if_found(const struct neighbourhood *near, const char *recorded, const char *name,
			struct cst_error **error)
{
	cleanup_free char *beside = text_format("%s/%s", near->folder, strrchr(recorded, '/') + 1);
	struct image_description description = { .path = name };

	if (is_usable(beside, &near->recording))
		description.file = beside;
	else if (near->is_local && is_usable(recorded, &near->recording))
		description.file = recorded;
	else
		return 0;
	return image_set_add(near->capture->images, &description, error) < 0 ? -1 : 0;
}

static int find_for_mapping(const struct neighbourhood *near, const struct history_event *map,
			    struct hash_map *seen, struct cst_error **error)
{
	const struct cst_image *image = image_set_get(near->capture->images, map->image);
	const char *path = cst_image_path(image);
	bool is_jitdump = path[0] == '/' && jitdump_pid(path);
	char name[64];

	if ((!is_jitdump && !image_is_anonymous(image)) ||
	    hash_map_find(seen, map->pid, is_jitdump))
		return 0;
	if (!hash_map_put(seen, map->pid, is_jitdump))
		return error_no_memory(error);
	snprintf(name, sizeof(name), is_jitdump ? JITDUMP_NAME : "/tmp/" PERF_MAP_NAME, map->pid);
	return add_if_found(near, is_jitdump ? path : name, name, error);
}

int runtimes_find_beside(struct cst_capture *capture, const char *path, bool is_local,
			 struct cst_error **error)
{
	__attribute__((cleanup(hash_map_free))) struct hash_map seen = { 0 };
	cleanup_free char *copy = strdup(path);
	struct neighbourhood near = { capture, copy ? dirname(copy) : NULL, .is_local = is_local };

	if (!copy)
		return error_no_memory(error);
	if (stat(path, &near.recording) < 0)
		return 0;
	array_for_each(event, &capture->history)
		if (event->kind == HISTORY_MAP && find_for_mapping(&near, event, &seen, error) < 0)
			return -1;
	return 0;
}
