/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/backend/undo.h"

#include <fcntl.h>

#include "common/util/file.h"
#include "daemon/hw/sink.h"

#define UNDO_SIZE_LIMIT (64 << 20)

/* The file is raw memory, so it holds only for the same layout and the same boot. */
struct header {
	uint64_t entry_size, entry_count;
	char boot_id[SYSFS_VALUE_SIZE];
};

static struct header header_for(size_t entry_count, const struct kernel *kernel)
{
	struct header header = { sizeof(struct undo_entry), entry_count, "" };

	strcpy(header.boot_id, kernel->boot_id);
	return header;
}

static struct undo_entry *add_entry(undo_log *entries, const struct device *device)
{
	struct undo_entry *entry = array_push(entries);

	if (entry) {
		snprintf(entry->device, sizeof(entry->device), "%s", device->name);
		entry->our_mode = MODE_NOT_ENABLED;
	}
	return entry;
}

static int take_sinks(undo_log *entries, const struct plan *plan,
		      const struct hardware_state *hardware, bool uses_sysfs,
		      struct cst_error **error)
{
	array_for_each(sink, &hardware->sinks) {
		struct undo_entry *entry;
		bool is_ours = false;

		array_for_each(planned, &plan->sinks)
			is_ours |= planned->device == sink->device &&
				   sink->device->kind != DEVICE_TRBE;
		if (uses_sysfs ? !is_ours && !sink->is_selected : !is_ours || !sink->is_resizable)
			continue;
		entry = add_entry(entries, sink->device);
		if (!entry)
			return error_no_memory(error);
		entry->was_selected = sink->is_selected;
		entry->holds_our_trace = is_ours && uses_sysfs;
		if (is_ours && plan_keeps_panic(plan))
			sink_read_buffer_mode(sink->device, entry->buffer_mode);
		entry->buffer_size = is_ours && sink->is_resizable ? sink->size : 0;
	}
	return 0;
}

int undo_log_take(undo_log *entries, const struct plan *plan, const struct hardware_state *hardware,
		  bool uses_sysfs, struct cst_error **error)
{
	array_for_each(source, &plan->sources) {
		struct undo_entry *entry = add_entry(entries, source->device);

		if (!entry)
			return error_no_memory(error);
		if (etm_state_read(&entry->state, source->etm,
				   hardware->kernel.has_dynamic_trace_ids, error) < 0) {
			entries->count--;
			return -1;
		}
	}
	return take_sinks(entries, plan, hardware, uses_sysfs, error);
}

int undo_log_save(const undo_log *entries, const struct lock *lock, const struct kernel *kernel,
		  struct cst_error **error)
{
	const struct header header = header_for(entries->count, kernel);
	cleanup_close int fd = openat(lock->directory, UNDO_FILE,
				      O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_from_errno(error, errno, "cannot create /%s/" UNDO_FILE, lock->path);
	if (file_write_all(fd, "the undo file", &header, sizeof(header), error) < 0)
		return -1;
	return file_write_all(fd, "the undo file", entries->items,
			      entries->count * sizeof(*entries->items), error);
}

static bool is_someone_elses(const struct undo_entry *entry, const struct device *source)
{
	return source_is_enabled(source) && (sysfs_number_or(&source->dir, "mode", 0) |
					     MODE_STARTED) != (entry->our_mode | MODE_STARTED);
}

static int undo_source(const struct undo_entry *entry, const struct device *source,
		       const struct kernel *kernel, struct cst_error **error)
{
	struct etm etm;

	if (source_is_enabled(source) && source_disable(source, error) < 0)
		return -1;
	etm_read_counts(&etm, source);
	if (kernel->has_dynamic_trace_ids && etm_reset(source, error) < 0)
		return -1;
	return etm_state_restore(&entry->state, &etm, error);
}

static int undo_sink(const struct undo_entry *entry, const struct device *sink,
		     struct cst_error **error)
{
	/* Unread trace would keep its memory, and be shown to the next reader. */
	if (entry->holds_our_trace && !sink_is_running(sink))
		sink_discard(sink);
	if (entry->buffer_size &&
	    sysfs_set_number(&sink->dir, "buffer_size", entry->buffer_size, error) < 0)
		return -1;
	if (entry->buffer_mode[0] && sink_set_buffer_mode(sink, entry->buffer_mode, error) < 0)
		return -1;
	return sink_select(sink, entry->was_selected, error);
}

int undo_log_replay(const undo_log *entries, const struct lock *lock,
		    const struct topology *topology, const struct kernel *kernel,
		    struct cst_error **error)
{
	bool is_shared = false;
	int status = 0;

	array_for_each(entry, entries) {
		const struct device *device = topology_find(topology, entry->device);

		if (!device)
			continue;
		if (device_is_sink(device))
			status |= is_shared ? 0 : undo_sink(entry, device, error);
		else if (is_someone_elses(entry, device))
			is_shared = true;
		else
			status |= undo_source(entry, device, kernel, error);
	}
	if (status == 0 && lock->directory >= 0)
		unlinkat(lock->directory, UNDO_FILE, 0);
	return status;
}

int undo_log_recover(const struct lock *lock, const struct topology *topology,
		     struct cst_error **error)
{
	size_t size = 0;
	cleanup_free char *bytes =
		lock->directory < 0
			? NULL
			: file_read_text(lock->directory, UNDO_FILE, UNDO_SIZE_LIMIT, &size, NULL);
	undo_log entries = { 0 };
	struct kernel kernel;
	struct header header;

	if (!bytes || size < sizeof(header))
		return 0;
	kernel_read(topology->root, &kernel);
	entries.items = (struct undo_entry *)(bytes + sizeof(header));
	entries.count = (size - sizeof(header)) / sizeof(*entries.items);
	header = header_for(entries.count, &kernel);
	/* A file that was cut short is from a run that had changed nothing yet. */
	if (memcmp(bytes, &header, sizeof(header)) != 0)
		entries.count = 0;
	if (undo_log_replay(&entries, lock, topology, &kernel, error) == 0)
		return entries.count > 0;
	error_add_prefix(error, "cannot restore the settings that an earlier cstrace found");
	return error_hint(error, "to go on from the present settings: rm /%s/" UNDO_FILE,
			  lock->path);
}
