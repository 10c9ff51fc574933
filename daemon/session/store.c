/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/store.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "decoder/image/image.h"

enum {
	/* Generous sizes of what a commit writes. */
	SMALL_FILE_ROOM = 16 << 10,
	MANIFEST_ITEM_ROOM = 256,
	COPY_SIZE = 1 << 30,
};

static uint64_t free_room(const struct store *store)
{
	struct statvfs disk;
	struct sysinfo memory;

	if (fstatvfs(capture_dir_fd(store->dir), &disk) == 0 && disk.f_blocks)
		return (uint64_t)disk.f_bavail * disk.f_frsize;
	/* A ramfs has no size, and takes memory until there is none. */
	return sysinfo(&memory) == 0 ? (uint64_t)memory.freeram * memory.mem_unit / 2 : UINT64_MAX;
}

static int add_buffer(struct store *store, size_t sink, struct cst_error **error)
{
	const char *name = store->plan->sinks.items[sink].device->name;
	struct manifest_buffer *buffer = array_push(&store->manifest.buffers);

	if (!buffer || !(buffer->name = strdup(name)) ||
	    !(buffer->file = text_format("%s.bin", name)))
		return error_no_memory(error);
	buffer->framing = sink_framing(store->plan, sink);
	return spool_add_file(&store->spool, capture_dir_create(store->dir, buffer->file, error),
			      error);
}

DEFINE_CLEANUP(struct store *, store_free)

struct store *store_begin(const struct session_output *output, const struct plan *plan,
			  struct cst_error **error)
{
	CLEANUP(store_free) struct store *store = calloc(1, sizeof(*store));

	if (!store) {
		error_no_memory(error);
		return NULL;
	}
	store->plan = plan;
	store->omits_user_code = plan->request->no_images;
	store->dir = capture_dir_begin(output->path, output->access, error);
	if (!store->dir)
		return NULL;
	store->spool.limit = plan->request->max_size ?: free_room(store) / 4 * 3;
	/* A ring is cut at its start instead. */
	if (plan->request->ring)
		store->spool.limit = UINT64_MAX;
	for (size_t sink = 0; sink < plan->sinks.count; sink++)
		if (add_buffer(store, sink, error) < 0)
			return NULL;
	return TAKE(store);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	spool_free(&store->spool);
	manifest_free(&store->manifest);
	hash_map_free(&store->images);
	capture_dir_free(store->dir);
	free(store);
}

int store_trim_ring(struct store *store, uint64_t slack, struct cst_error **error)
{
	const struct plan *plan = store->plan;
	uint64_t share = (plan->request->max_size ?: UINT64_MAX) / plan->sinks.count;

	for (size_t sink = 0; plan->request->ring && sink < plan->sinks.count; sink++) {
		uint64_t size = MIN(plan->sinks.items[sink].size, share);

		if (store->spool.files.items[sink].size > size * slack &&
		    spool_keep_tail(&store->spool, sink, size, error) < 0)
			return -1;
	}
	return 0;
}

int store_add_batch(struct store *store, const struct trace_batch *batch, struct cst_error **error)
{
	return trace_batch_write(batch, &store->spool, error) < 0
		       ? -1
		       : store_trim_ring(store, 2, error);
}

/* Trace is of no use without its code and manifest, so up to @most of it gives way to them. */
static int make_room(struct store *store, uint64_t size, uint64_t most, struct cst_error **error)
{
	uint64_t room = free_room(store);

	if (room >= size || size - room > most || store->plan->request->ring)
		return 0;
	return spool_shed(&store->spool, size - room, error);
}

int store_copy_file(struct store *store, int from, const char *path, char **name,
		    struct cst_error **error)
{
	cleanup_error struct cst_error *cause = NULL;
	cleanup_free char *file = capture_dir_image_name(store->dir, path, &cause);
	cleanup_close int copy = -1;
	off_t offset = 0;
	ssize_t size = -1;

	if (file && capture_dir_reuse_image(store->dir, file, from)) {
		*name = TAKE(file);
		return 0;
	}
	copy = file ? capture_dir_create(store->dir, file, &cause) : -1;
	while (copy >= 0 && (size = sendfile(copy, from, &offset, COPY_SIZE)) > 0)
		;
	if (size == 0) {
		capture_dir_offer_image(store->dir, copy, from);
		*name = TAKE(file);
		return 0;
	}
	error_from_errno(&cause, errno, "cannot copy %s into the capture", path);
	if (copy >= 0)
		unlinkat(capture_dir_fd(store->dir), file, 0);
	return is_out_of_room(cst_error_errno(cause)) ? 0 : error_move(error, &cause);
}

int store_write_file(struct store *store, const char *path, const void *bytes, size_t size,
		     char **name, struct cst_error **error)
{
	cleanup_close int fd = -1;

	if (make_room(store, size + SMALL_FILE_ROOM, store->spool.size, error) < 0 ||
	    !(*name = capture_dir_image_name(store->dir, path, error)) ||
	    (fd = capture_dir_create(store->dir, *name, error)) < 0)
		return -1;
	return file_write_all(fd, *name, bytes, size, error);
}

static bool wants_bytes(const struct store *store, const struct code_file *file)
{
	if (file->address)
		return !store->plan->request->no_images;
	/* No host has the vDSO of another machine, and it is tiny. */
	return !code_file_is_anonymous(file) && (!store->omits_user_code || file->path[0] == '[');
}

static int add_image(struct store *store, const struct code_file *file, struct cst_error **error)
{
	struct manifest_image *image = array_push(&store->manifest.images);

	if (!image || !(image->path = strdup(file->path)) ||
	    (file->build_id.text[0] && !(image->build_id = strdup(file->build_id.text))))
		return error_no_memory(error);
	image->address = file->address;
	if (!wants_bytes(store, file)) {
		image->checksum = image->build_id ? 0 : code_file_checksum(file);
		return store->manifest.images.count - 1;
	}
	if (code_file_is_intact(file) &&
	    (make_room(store, file->status.st_size + SMALL_FILE_ROOM, store->spool.size / 2,
		       error) < 0 ||
	     store_copy_file(store, file->fd, file->path, &image->file, error) < 0))
		return -1;
	/* It may have been written over meanwhile. */
	if (image->file && !code_file_is_intact(file)) {
		unlinkat(capture_dir_fd(store->dir), image->file, 0);
		free(TAKE(image->file));
	}
	store->missing_images += !image->file;
	return store->manifest.images.count - 1;
}

static int image_index(struct store *store, const struct code_file *file, struct cst_error **error)
{
	const struct hash_entry *known = hash_map_find(&store->images, file->id, 0);
	int index = known ? (int)known->number : add_image(store, file, error);
	struct hash_entry *entry = index < 0 ? NULL : hash_map_put(&store->images, file->id, 0);

	if (!entry)
		return error_no_memory(error);
	entry->number = index;
	return index;
}

int store_add_file(struct store *store, const struct code_file *file, struct cst_error **error)
{
	return image_index(store, file, error) < 0 ? -1 : 0;
}

int store_process(struct store *store, const struct process_tracker *tracker,
		  const struct tracked_process *process, bool has_parent, struct cst_error **error)
{
	for (size_t i = 0; i < process->log.count; i++) {
		struct history_event event = process->log.items[i];

		if (has_parent && i >= 1 && i <= process->inherited)
			continue;
		if (event.kind == HISTORY_MAP && !request_traces_user(store->plan->request))
			continue;
		if (!has_parent && event.kind == HISTORY_FORK && event.tid == event.pid)
			event.parent = 0;
		if (event.kind == HISTORY_MAP) {
			int index = image_index(store, code_files_get(&tracker->files, event.image),
						error);

			if (index < 0)
				return -1;
			event.image = index;
		}
		if (!array_append(&store->manifest.history, event))
			return error_no_memory(error);
	}
	return 0;
}

int store_kernel(struct store *store, const struct kernel_text *text, struct cst_error **error)
{
	cleanup_free char *symbols = NULL;

	if (text->symbols >= 0 && !store->plan->request->no_images &&
	    store_copy_file(store, text->symbols, "kallsyms", &symbols, error) < 0)
		return -1;
	array_for_each(mapping, &text->mappings) {
		struct history_event event = *mapping;
		int index = add_image(store, code_files_get(&text->files, event.image), error);

		if (index < 0)
			return -1;
		event.image = index;
		if (!array_append(&store->manifest.history, event) ||
		    (symbols && !(store->manifest.images.items[index].symbols = strdup(symbols))))
			return error_no_memory(error);
	}
	return 0;
}

static bool add_sources(struct manifest *manifest, const struct collector *collector)
{
	for (size_t i = 0; i < collector->plan->sources.count; i++) {
		const struct plan_source *planned = &collector->plan->sources.items[i];
		struct manifest_source *source = array_push(&manifest->sources);

		if (!source || !(source->name = strdup(planned->device->name)))
			return false;
		source->cpu = planned->device->cpu;
		source->unit = collector->units[i];
		source->buffer = planned->sink;
	}
	return true;
}

static int32_t find_image(const struct manifest *manifest, const char *path)
{
	for (size_t i = manifest->images.count; path && i-- > 0;)
		if (strcmp(manifest->images.items[i].path, path) == 0)
			return i;
	return -1;
}

static bool add_filters(struct manifest *manifest, const filter_list *filters)
{
	array_for_each(filter, filters) {
		struct manifest_filter stored = { filter->kind, find_image(manifest, filter->path),
						  filter->offset, filter->size };

		if (filter->path && stored.image < 0) {
			struct manifest_image *unmapped = array_push(&manifest->images);

			if (!unmapped || !(unmapped->path = strdup(filter->path)))
				return false;
			stored.image = manifest->images.count - 1;
		}
		if (!array_append(&manifest->filters, stored))
			return false;
	}
	return true;
}

int store_finish(struct store *store, const struct collector *collector, const window_list *pauses,
		 struct cst_error **error)
{
	struct manifest *manifest = &store->manifest;
	uint64_t items = manifest->history.count + manifest->images.count +
			 store->spool.fragments.count + pauses->count + collector->switches.count;

	if (make_room(store,
		      (2 * store->plan->sources.count + 4) * SMALL_FILE_ROOM +
			      items * MANIFEST_ITEM_ROOM,
		      store->spool.size, error) < 0)
		return -1;
	array_for_each(fragment, &store->spool.fragments)
		if (!array_append(&manifest->fragments, *fragment))
			return error_no_memory(error);
	array_for_each(event, &collector->switches)
		if (!array_append(&manifest->history, *event))
			return error_no_memory(error);
	array_for_each(pause, pauses)
		if (!array_append(&manifest->pauses, *pause))
			return error_no_memory(error);
	if (!add_sources(manifest, collector) || !add_filters(manifest, store->plan->filters))
		return error_no_memory(error);
	return history_sort(&manifest->history, error);
}
