/* SPDX-License-Identifier: Apache-2.0 */
#include "common/format/snapshot-dumps.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Only other tools read the dumps, so past this the oldest are left out. */
enum { MAX_DUMPS = 1024 };

static bool overlap(const struct history_event *a, const struct history_event *b)
{
	return (!a->spaces || !b->spaces || a->spaces & b->spaces) &&
	       (a->address - b->address < b->size || b->address - a->address < a->size);
}

static void skip_bytes(struct history_event *map, uint64_t count)
{
	count = MIN(count, map->size);
	map->address += count;
	map->offset += count;
	map->size -= count;
}

static const struct history_event *lowest_overlap(const history_log *dumps,
						  const struct history_event *map)
{
	const struct history_event *lowest = NULL;

	array_for_each(dump, dumps)
		if (overlap(dump, map) && (!lowest || dump->address < lowest->address))
			lowest = dump;
	return lowest;
}

/* Adds the parts of @map that no later mapping has taken. */
static bool add_uncovered(history_log *dumps, struct history_event map)
{
	while (map.size && dumps->count < MAX_DUMPS) {
		const struct history_event *taken = lowest_overlap(dumps, &map);
		struct history_event part = map;

		if (!taken)
			return array_append(dumps, map);
		part.size = taken->address - MIN(taken->address, map.address);
		skip_bytes(&map, taken->address + taken->size - map.address);
		if (part.size && !array_append(dumps, part))
			return false;
	}
	return true;
}

/* trc_pkt_lister drops a dump that is odd, or that passes the end of its file. */
static void fit_to_file(struct history_event *dump, const char *file, int directory)
{
	struct stat status;

	if (!file || fstatat(directory, file, &status, AT_SYMLINK_NOFOLLOW) < 0)
		status.st_size = 0;
	skip_bytes(dump, dump->address % 2);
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

	for (size_t i = manifest->history.count; i--;) {
		struct history_event event = manifest->history.items[i];

		if (event.pid != pid && event.pid != PID_EVERY &&
		    event.pid != PID_OF_SOURCE(source))
			continue;
		event.size = MIN(event.size, UINT64_MAX - event.address);
		if (event.kind == HISTORY_EXEC)
			pid = PID_EVERY;
		else if (event.kind == HISTORY_FORK && event.pid == event.tid && event.parent > 0)
			pid = event.parent;
		else if (event.kind == HISTORY_MAP && !add_uncovered(dumps, event))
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
