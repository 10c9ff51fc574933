/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/runtime-files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/format/runtime-names.h"
#include "common/util/text.h"
#include "daemon/hw/clock.h"
#include "daemon/process/procfs.h"

/* The numbers on a line of /proc/PID/status. Gives the one at @index, or else the last. */
static long status_number(const char *status, const char *label, int index, long otherwise)
{
	char *at = status ? strstr(status, label) : NULL;

	if (!at)
		return otherwise;
	for (at += strlen(label); *at == '\t' && index-- >= 0;)
		otherwise = strtol(at, &at, 10);
	return otherwise;
}

static time_t birth_of(pid_t pid)
{
	enum { FIELDS_BEFORE_START = 20, SLACK_SECONDS = 2 };
	cleanup_free char *line = procfs_read(pid, "stat");
	const char *field = line ? strrchr(line, ')') : NULL;
	time_t boot = time(NULL) - (time_t)(clock_nanoseconds(CLOCK_BOOTTIME) / SECOND);

	for (int i = 0; field && i < FIELDS_BEFORE_START; i++)
		field = strchr(field + 1, ' ');
	return boot - SLACK_SECONDS +
	       (field ? (time_t)(strtoull(field, NULL, 10) / sysconf(_SC_CLK_TCK)) : 0);
}

struct runtime_files runtime_files_open(pid_t tid)
{
	enum { FILE_SYSTEM_UID = 3, INNERMOST = 64 };
	cleanup_free char *status = procfs_read(tid, "status");
	cleanup_free char *tmp = text_format("/proc/%d/root/tmp", tid);
	pid_t pid = (pid_t)status_number(status, "\nTgid:", 0, tid);

	return (struct runtime_files){
		.jitdump = -1,
		.perf_map = -1,
		.tmp = status && tmp ? open(tmp, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1,
		.inner_pid = (pid_t)status_number(status, "\nNStgid:", INNERMOST, pid),
		.owner = (uid_t)status_number(status, "\nUid:", FILE_SYSTEM_UID, -1),
		.birth = birth_of(pid),
	};
}

/* Nothing is opened for reading until it has proved to be the right kind of file. */
static int open_owned(const struct runtime_files *files, int directory, const char *path,
		      uint64_t inode)
{
	cleanup_close int place = openat(directory, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	char link[32];

	if (place < 0 || fstat(place, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != files->owner ||
	    (inode ? status.st_ino != inode : status.st_mtime < files->birth))
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void runtime_files_take_jitdump(struct runtime_files *files, pid_t tid,
				const struct maps_line *mapping)
{
	cleanup_free char *inside = text_format("/proc/%d/root%s", tid, mapping->path);

	if (files->jitdump < 0 && inside)
		files->jitdump = open_owned(files, AT_FDCWD, inside, mapping->inode);
	if (files->jitdump < 0)
		files->jitdump = open_owned(files, AT_FDCWD, mapping->path, mapping->inode);
}

void runtime_files_find_map(struct runtime_files *files)
{
	char name[32];

	snprintf(name, sizeof(name), PERF_MAP_NAME, files->inner_pid);
	if (files->perf_map < 0 && files->tmp >= 0)
		files->perf_map = open_owned(files, files->tmp, name, 0);
}

void runtime_files_end(struct runtime_files *files)
{
	runtime_files_find_map(files);
	close_at_exit(&files->tmp);
	files->tmp = -1;
}

void runtime_files_close(struct runtime_files *files)
{
	close_at_exit(&files->jitdump);
	close_at_exit(&files->perf_map);
	close_at_exit(&files->tmp);
}
