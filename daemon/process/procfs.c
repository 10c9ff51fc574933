/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/procfs.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "common/util/file.h"

enum { PROC_PATH_SIZE = 64, MAX_STATUS_SIZE = 1 << 20 };

static int list_numbers(const char *path, pid_list *numbers, struct cst_error **error)
{
	CLEANUP(closedir) DIR *listing = opendir(path);
	const struct dirent *entry;

	if (!listing)
		return error_from_errno(error, errno, "cannot list %s", path);
	while ((entry = readdir(listing))) {
		pid_t number = strtol(entry->d_name, NULL, 10);

		if (number > 0 && !array_append(numbers, number))
			return error_no_memory(error);
	}
	return 0;
}

int procfs_list_threads(pid_t pid, pid_list *tids, struct cst_error **error)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return list_numbers(path, tids, error);
}

int procfs_list_processes(pid_list *pids, struct cst_error **error)
{
	return list_numbers("/proc", pids, error);
}

void procfs_list_opened_memories(pid_t tid, pid_list *pids)
{
	CLEANUP(closedir) DIR *listing = NULL;
	char path[PROC_PATH_SIZE];
	const struct dirent *entry;

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);
	listing = opendir(path);
	while (listing && (entry = readdir(listing))) {
		char target[PROC_PATH_SIZE] = "";

		if (readlinkat(dirfd(listing), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    fnmatch("/proc/[1-9]*/mem", target, 0) == 0)
			(void)array_append(pids, strtol(target + strlen("/proc/"), NULL, 10));
	}
}

char *procfs_read(pid_t tid, const char *name)
{
	char path[PROC_PATH_SIZE];
	size_t size;

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return file_read_text(AT_FDCWD, path, MAX_STATUS_SIZE, &size, NULL);
}

pid_t procfs_process_of(pid_t tid, struct cst_error **error)
{
	cleanup_free char *status = procfs_read(tid, "status");
	const char *line = status ? strstr(status, "\nTgid:") : NULL;

	if (!line) {
		error_set(error, CST_ERROR_NOT_FOUND, "there is no process %d", tid);
		return error_hint(error, "'ps' lists the running ones");
	}
	return strtol(line + strlen("\nTgid:"), NULL, 10);
}

char *procfs_program(pid_t pid)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return realpath(path, NULL);
}

bool procfs_is_ending(pid_t tid)
{
	enum { FIELDS_BEFORE_FLAGS = 7, FLAG_EXITING = 4 };
	cleanup_free char *line = procfs_read(tid, "stat");
	const char *field = line ? strrchr(line, ')') : NULL;

	for (int i = 0; field && i < FIELDS_BEFORE_FLAGS; i++)
		field = strchr(field + 1, ' ');
	return !field || strtoul(field, NULL, 10) & FLAG_EXITING;
}

bool procfs_is_in_other_namespace(pid_t pid)
{
	char path[PROC_PATH_SIZE];
	struct stat own, other;

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	return stat("/proc/self/ns/pid", &own) == 0 && stat(path, &other) == 0 &&
	       own.st_ino != other.st_ino;
}

int procfs_check(struct cst_error **error)
{
	char link[PROC_PATH_SIZE] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return 0;
	error_set(error, CST_ERROR_UNSUPPORTED,
		  "/proc does not show the PID namespace that cstrace runs in");
	return error_hint(error, "mount a /proc of its own, as 'unshare --mount-proc' does");
}

static bool read_mappings(struct process_tracker *tracker, pid_t pid, pid_t tid, uint64_t time_ns)
{
	CLEANUP(fclose) FILE *maps = NULL;
	cleanup_free char *line = NULL;
	char path[PROC_PATH_SIZE];
	struct maps_line mapping;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	maps = fopen(path, "re");
	while (maps && getline(&line, &room, maps) > 0)
		if (maps_parse_line(line, &mapping) && mapping.is_executable &&
		    !process_tracker_add_mapping(tracker, pid, tid, time_ns, &mapping))
			return false;
	return true;
}

/* A thread or a process can end at any point of this, which is no error. */
int procfs_read_process(struct process_tracker *tracker, pid_t pid, uint64_t time_ns,
			struct cst_error **error)
{
	pid_list tids = { 0 };
	pid_t living = 0;
	bool has_memory = true;

	procfs_list_threads(pid, &tids, NULL);
	array_for_each(tid, &tids) {
		struct history_event event = {
			.time_ns = time_ns, .kind = HISTORY_NAME, .pid = pid, .tid = *tid
		};
		cleanup_free char *name = procfs_read(*tid, "comm");

		if (!name || (*tid == pid && procfs_is_ending(pid)))
			continue;
		snprintf(event.name, sizeof(event.name), "%.*s", (int)strcspn(name, "\n"), name);
		has_memory &= process_tracker_add(tracker, &event);
		living = living ?: *tid;
	}
	array_free(&tids);
	if (!has_memory || (living && !read_mappings(tracker, pid, living, time_ns)))
		return error_no_memory(error);
	return 0;
}

int procfs_read_all(struct process_tracker *tracker, uint64_t time_ns, struct cst_error **error)
{
	pid_list pids = { 0 };
	int result = procfs_list_processes(&pids, error);

	for (size_t i = 0; i < pids.count && result == 0; i++)
		result = procfs_read_process(tracker, pids.items[i], time_ns, error);
	array_free(&pids);
	return result;
}
