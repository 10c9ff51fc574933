/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/session/store-code.h"

#include <inttypes.h>

#include "common/format/runtime-names.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "daemon/hw/clock.h"
#include "daemon/hw/kernel-areas.h"

struct code_saver {
	struct store *store;
	const struct code_sources *sources;
	struct hash_map stored_pids;
	code_log log;
	char *module_symbols; /* the capture's copy of kallsyms as it is now, once one is needed */
};

static void saver_free(struct code_saver *saver)
{
	hash_map_free(&saver->stored_pids);
	array_free(&saver->log);
	free(saver->module_symbols);
}

static bool add_bytes(code_log *log, const void *bytes, size_t size)
{
	if (!array_reserve(log, size))
		return false;
	if (size)
		memcpy(log->items + log->count, bytes, size);
	log->count += size;
	return true;
}

static int add_image(struct store *store, const char *path, struct cst_error **error)
{
	struct manifest_image *image = array_push(&store->manifest.images);

	return image && (image->path = strdup(path)) ? (int)store->manifest.images.count - 1
						     : error_no_memory(error);
}

static int save_runtime_file(struct store *store, const char *name, int fd,
			     struct cst_error **error)
{
	cleanup_free char *file = NULL;
	struct stat status;
	int index;

	if (fd < 0 || fstat(fd, &status) < 0 || !status.st_size)
		return 0;
	if (store_copy_file(store, fd, name, &file, error) < 0 ||
	    (index = add_image(store, name, error)) < 0)
		return -1;
	store->missing_images += !file;
	store->manifest.images.items[index].file = TAKE(file);
	return 0;
}

/* The image that the process had mapped from the same file, or -1. */
static int image_of_move(const struct code_saver *saver, pid_t pid, const struct moved_code *move)
{
	const struct process_tracker *tracker = saver->sources->tracker;
	int index = -1;

	array_for_each(process, &tracker->processes) {
		array_for_each(event, &(*process)->log) {
			const struct hash_entry *stored =
				event->kind == HISTORY_MAP && event->pid == pid
					? hash_map_find(&saver->store->images, event->image, 0)
					: NULL;

			if (stored && event->time_ns <= move->time_ns &&
			    code_files_get(&tracker->files, event->image)->key == move->inode)
				index = (int)stored->number;
		}
	}
	return index;
}

static bool save_move(struct code_saver *saver, pid_t pid, const struct moved_code *move)
{
	int index = image_of_move(saver, pid, move);

	if (index < 0)
		return code_log_append(
			&saver->log, &(struct code_entry){ move->time_ns, 0, move->address,
							   move->size, pid, .kind = CODE_UNKNOWN });
	return array_append(&saver->store->manifest.history,
			    (struct history_event){ .time_ns = move->time_ns,
						    .kind = HISTORY_MAP,
						    .pid = pid,
						    .tid = TID_UNKNOWN,
						    .address = move->address,
						    .size = move->size,
						    .offset = move->offset,
						    .image = index });
}

static int save_program(void *context, const struct watched_program *program,
			struct cst_error **error)
{
	struct code_saver *saver = context;
	const struct code_pages *pages = &program->space.pages;
	char jitdump[32], perf_map[32];

	if (!hash_map_find(&saver->stored_pids, program->pid, 0))
		return 0;
	if (pages->has_failed || !add_bytes(&saver->log, pages->log.items, pages->log.count))
		return error_no_memory(error);
	array_for_each(move, &program->moves)
		if (!save_move(saver, program->pid, move))
			return error_no_memory(error);
	snprintf(jitdump, sizeof(jitdump), JITDUMP_NAME, program->pid);
	snprintf(perf_map, sizeof(perf_map), PERF_MAP_NAME, program->pid);
	return save_runtime_file(saver->store, jitdump, program->files.jitdump, error)
		       ?: save_runtime_file(saver->store, perf_map, program->files.perf_map, error);
}

/* A module that has gone, or has been loaded again elsewhere, has no names in the present list. */
static int name_module(struct code_saver *saver, const struct late_code *code, char **symbols,
		       struct cst_error **error)
{
	cleanup_close int live = -1;

	if (!kernel_areas_have_module(saver->sources->root, code->module, code->address,
				      code->size))
		return 0;
	if (!saver->module_symbols &&
	    ((live = kernel_text_copy_symbols(saver->sources->root, error)) < 0 ||
	     store_copy_file(saver->store, live, "kallsyms", &saver->module_symbols, error) < 0))
		return -1;
	*symbols = saver->module_symbols ? strdup(saver->module_symbols) : NULL;
	return 0;
}

static int name_whole(struct store *store, const struct late_code *code, char **symbols,
		      struct cst_error **error)
{
	cleanup_free char *line =
		text_format("%" PRIx64 " t %s\t[%s]\n", code->entry, code->symbol, code->module);

	return line ? store_write_file(store, "kallsyms", line, strlen(line), symbols, error)
		    : error_no_memory(error);
}

static int save_late_code(struct code_saver *saver, const struct late_code *code,
			  struct cst_error **error)
{
	struct store *store = saver->store;
	cleanup_free char *path = text_format("[%s]", code->module);
	int index = path ? add_image(store, path, error) : error_no_memory(error);
	struct history_event map = { .time_ns = code->time_ns,
				     .kind = HISTORY_MAP,
				     .pid = PID_EVERY,
				     .tid = TID_UNKNOWN,
				     .address = code->address,
				     .size = code->size,
				     .image = index };
	struct manifest_image *image;

	if (index < 0)
		return -1;
	image = &store->manifest.images.items[index];
	image->address = code->address;
	if (!array_append(&store->manifest.history, map) ||
	    (code->build_id.text[0] && !(image->build_id = strdup(code->build_id.text))))
		return error_no_memory(error);
	if (store_write_file(store, path, code->bytes, code->size, &image->file, error) < 0)
		return -1;
	return code->symbol ? name_whole(store, code, &image->symbols, error)
			    : name_module(saver, code, &image->symbols, error);
}

static int save_kernel(void *context, const struct kernel_changes *changes,
		       struct cst_error **error)
{
	struct code_saver *saver = context;
	const struct kernel_pokes *pokes = &changes->pokes;

	if (pokes->has_failed || !add_bytes(&saver->log, pokes->log.items, pokes->log.count))
		return error_no_memory(error);
	array_for_each(code, &changes->late)
		if (save_late_code(saver, code, error) < 0)
			return -1;
	return 0;
}

/* A jitdump has the times of another clock. The two drift apart by at most 0.05%. */
static struct code_entry clock_entry(void)
{
	uint64_t before = now_ns(), monotonic = clock_nanoseconds(CLOCK_MONOTONIC);

	return (struct code_entry){
		before + (now_ns() - before) / 2, 0, monotonic, 0, PID_EVERY, .kind = CODE_CLOCK
	};
}

static int save_log(struct code_saver *saver, struct cst_error **error)
{
	const struct code_entry clock = clock_entry();
	struct store *store = saver->store;
	int index = add_image(store, CODE_LOG_PATH, error);

	if (index < 0 || !code_log_append(&saver->log, &clock))
		return error_no_memory(error);
	return store_write_file(store, "code-log", saver->log.items, saver->log.count,
				&store->manifest.images.items[index].file, error);
}

int store_changed_code(struct store *store, const struct code_sources *sources,
		       struct cst_error **error)
{
	__attribute__((cleanup(saver_free))) struct code_saver saver = { .store = store,
									 .sources = sources };

	array_for_each(event, &store->manifest.history)
		if (!hash_map_put(&saver.stored_pids, event->pid, 0))
			return error_no_memory(error);
	if (!add_bytes(&saver.log, CODE_LOG_MAGIC, strlen(CODE_LOG_MAGIC)))
		return error_no_memory(error);
	if ((sources->user && code_watch_visit(sources->user, save_program, &saver, error) < 0) ||
	    (sources->kernel &&
	     kernel_watch_visit(sources->kernel, save_kernel, &saver, error) < 0))
		return -1;
	return saver.log.count > strlen(CODE_LOG_MAGIC) ? save_log(&saver, error) : 0;
}
