/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/snapshot-dumps.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/format/mapping.h"

/*
 * Only other tools read the dumps, so past this many the oldest are left out. That is why the
 * history is read backwards: it bounds the work for a program that maps code without end.
 */
enum { MAX_DUMPS = 1024 };

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct history_event *)a)->address,
		       ((const struct history_event *)b)->address);
}

/* Adds the parts of @map that no later mapping has replaced. */
static bool add_uncovered(history_log *dumps, const struct history_event *map)
{
	history_log parts = { 0 };
	bool has_memory = array_append(&parts, *map);

	array_for_each(later, dumps)
		if (mappings_overlap(later, map))
			has_memory &= mappings_remove(&parts, later);
	array_sort(&parts, compare_addresses);
	array_for_each(part, &parts)
		if (part->size && dumps->count < MAX_DUMPS)
			has_memory &= array_append(dumps, *part);
	array_free(&parts);
	return has_memory;
}

/* trc_pkt_lister drops a dump that is odd, or that passes the end of its file. */
static void fit_to_file(struct history_event *dump, const char *file, int directory)
{
	struct stat status;

	if (!file || fstatat(directory, file, &status, AT_SYMLINK_NOFOLLOW) < 0)
		status.st_size = 0;
	mapping_skip(dump, dump->address % 2);
	dump->size = MIN(dump->size, status.st_size - MIN(dump->offset, (uint64_t)status.st_size));
	dump->size -= dump->size % 2;
}

static int32_t first_process(const struct manifest *manifest)
{
	array_for_each(event, &manifest->history)
		if (event->kind == HISTORY_MAP && event->pid > 0)
			return event->pid;
	return PID_EVERY;
}

bool snapshot_dumps_find(const struct manifest *manifest, size_t source, int directory,
			 history_log *dumps)
{
	int32_t pid = manifest->main_pid ?: first_process(manifest);
	size_t kept = 0;

	for (size_t i = manifest->history.count; i-- && dumps->count < MAX_DUMPS;) {
		struct history_event event = manifest->history.items[i];

		if (event.pid != pid && event.pid != PID_EVERY &&
		    event.pid != PID_OF_SOURCE(source))
			continue;
		event.size = mapping_end(&event) - event.address;
		if (event.kind == HISTORY_EXEC)
			pid = PID_EVERY;
		else if (event.kind == HISTORY_FORK && event.pid == event.tid && event.parent > 0)
			pid = event.parent;
		else if (event.kind == HISTORY_MAP && !add_uncovered(dumps, &event))
			return false;
	}
	array_for_each(dump, dumps) {
		fit_to_file(dump, manifest->images.items[dump->image].file, directory);
		if (dump->size)
			dumps->items[kept++] = *dump;
	}
	dumps->count = kept;
	return true;
}
