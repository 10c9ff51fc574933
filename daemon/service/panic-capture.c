/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/panic-capture.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/sendfile.h>

#include "common/format/shared-images.h"
#include "common/util/directory.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "daemon/service/log.h"
#include "daemon/trigger/trigger.h"

enum { COPY_SIZE = 1 << 30 };

static int copy_file(struct capture_dir *dir, int baseline, const char *name,
		     struct cst_error **error)
{
	cleanup_close int from = openat(baseline, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC), to = -1;
	ssize_t size = -1;

	if (from >= 0 && (to = capture_dir_create(dir, name, error)) < 0)
		return -1;
	while (to >= 0 && (size = sendfile(to, from, NULL, COPY_SIZE)) > 0)
		;
	return size < 0 ? error_from_errno(error, errno, "cannot copy %s from the baseline", name)
			: 0;
}

static int copy_folder(struct capture_dir *dir, int baseline, const char *folder,
		       const char *pattern, struct cst_error **error)
{
	CLEANUP(closedir) DIR *list = directory_list(baseline, folder ?: ".");
	const char *name;

	while ((name = directory_next(list))) {
		cleanup_free char *path =
			folder ? text_format("%s/%s", folder, name) : strdup(name);

		if (!path)
			return error_no_memory(error);
		if (fnmatch(pattern, name, 0) == 0 && copy_file(dir, baseline, path, error) < 0)
			return -1;
	}
	return 0;
}

static int add_trace(struct capture_dir *dir, struct manifest *manifest, uint32_t buffer,
		     const struct kept_trace *trace, struct cst_error **error)
{
	const char *since = manifest_property(manifest, RING_START_PROPERTY);
	cleanup_free char *name = text_format("%s.bin", manifest->buffers.items[buffer].name);
	cleanup_close int fd = name ? capture_dir_create(dir, name, error) : error_no_memory(error);
	struct manifest_fragment fragment = {
		.buffer = buffer,
		.size = trace->size,
		.window = { strtoull(since ?: "0", NULL, 10), WINDOW_ALWAYS.end },
		.tid = TID_UNKNOWN,
		.wrapped = true,
	};

	if (fd < 0 || !trace->bytes)
		return MIN(fd, 0);
	if (!array_append(&manifest->fragments, fragment))
		return error_no_memory(error);
	return file_write_all(fd, name, trace->bytes, trace->size, error);
}

/* Programs have come and gone since the baseline, so its word on them would mislead. */
static void forget_user_code(history_log *history)
{
	size_t count = 0;

	array_for_each(event, history)
		if (event->kind != HISTORY_MAP || event->pid == PID_EVERY)
			history->items[count++] = *event;
	history->count = count;
}

int panic_capture_save(const struct archive *archive, struct manifest *manifest,
		       const kept_traces *kept, struct cst_error **error)
{
	const char *trigger = trigger_name(TRIGGER_PANIC);
	cleanup_free char *cause =
		trigger_describe(&(struct trigger){ .kind = TRIGGER_PANIC }, NULL);
	cleanup_free char *path = archive_next_path(archive, trigger, time(NULL), error);
	CLEANUP(capture_dir_free)
	struct capture_dir *dir = path ? capture_dir_begin(path, &archive->access, error) : NULL;
	cleanup_close int baseline = directory_open(archive->fd, BASELINE_NAME);

	if (!dir || copy_folder(dir, baseline, NULL, "*.ini", error) < 0 ||
	    copy_folder(dir, baseline, IMAGE_FOLDER, "*", error) < 0)
		return -1;
	for (size_t i = 0; i < kept->count; i++)
		if (add_trace(dir, manifest, i, &kept->items[i], error) < 0)
			return -1;
	forget_user_code(&manifest->history);
	if (manifest_set_property(manifest, error, "end", "%s", trigger) < 0 ||
	    manifest_set_property(manifest, error, "trigger", "%s", trigger) < 0 ||
	    manifest_set_property(manifest, error, "cause", "%s", cause ?: trigger) < 0 ||
	    capture_dir_commit_manifest(dir, manifest, error) < 0 ||
	    manifest_set_property(manifest, error, "capture", "%s", path) < 0)
		return -1;
	log_facts(LOG_NOTICE, "capture", manifest, "saved %s: %s", path, cause ?: trigger);
	return 0;
}
