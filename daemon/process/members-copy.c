/* SPDX-License-Identifier: Apache-2.0 */
/* What is known of the traced processes at one moment, for a capture that is written later. */
#include <fcntl.h>

#include "daemon/process/members.h"

static bool copy_file(struct code_files *to, const struct code_file *file)
{
	struct code_file *copy = malloc(sizeof(*copy));
	struct hash_entry *entry = copy ? hash_map_put(&to->by_id, file->id, 0) : NULL;

	if (!entry) {
		free(copy);
		return false;
	}
	*copy = *file;
	entry->pointer = copy;
	/* If there is no descriptor to spare, the capture says that this file's code is missing. */
	copy->fd = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	copy->path = strdup(file->path);
	return copy->path;
}

static bool copy_process(struct process_tracker *to, const struct tracked_process *process)
{
	struct tracked_process *copy = calloc(1, sizeof(*copy));

	if (!copy || !array_append(&to->processes, copy)) {
		free(copy);
		return false;
	}
	*copy = (struct tracked_process){ .pid = process->pid,
					  .inherited = process->inherited,
					  .death = process->death };
	array_for_each(event, &process->log)
		if (!array_append(&copy->log, *event))
			return false;
	return true;
}

static bool copy_cgroup(struct cgroup *to, const struct cgroup *from)
{
	if (!from->directory)
		return true;
	to->directory = strdup(from->directory);
	to->path = to->directory ? to->directory + (from->path - from->directory) : NULL;
	return to->directory;
}

bool members_copy(struct members *to, const struct members *from)
{
	to->is_everyone = from->is_everyone;
	to->tracker.files.next_id = from->tracker.files.next_id;
	hash_map_for_each(file, &from->tracker.files.by_id)
		if (!copy_file(&to->tracker.files, file->pointer))
			return false;
	array_for_each(process, &from->tracker.processes)
		if (!copy_process(&to->tracker, *process))
			return false;
	return roster_copy(&to->roster, &from->roster) && copy_cgroup(&to->cgroup, &from->cgroup);
}
