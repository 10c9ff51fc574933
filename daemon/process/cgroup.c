/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/cgroup.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/util/text.h"

static bool is_cgroup(const char *directory)
{
	struct statfs system;
	struct stat status;

	return statfs(directory, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC &&
	       stat(directory, &status) == 0 && S_ISDIR(status.st_mode);
}

/* The second is where systemd puts it on a machine that also has version 1. */
static const char *find_root(struct cst_error **error)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (is_cgroup(places[i]))
			return places[i];
	error_set(error, CST_ERROR_UNSUPPORTED, "no cgroup2 file system is mounted at %s",
		  places[0]);
	error_hint(error, "mount one there, or give --cgroup the group's directory");
	return NULL;
}

/* How much of @directory names the mount point. */
static size_t measure_root(char *directory)
{
	size_t length = 0;
	bool is_within = false;

	while (!is_within && directory[length]) {
		char *end = strchrnul(directory + length + 1, '/'), next = *end;

		*end = '\0';
		is_within = is_cgroup(directory);
		*end = next;
		length = end - directory;
	}
	return length;
}

static int take_directory(struct cgroup *cgroup, const char *directory, struct cst_error **error)
{
	cgroup->directory = realpath(directory, NULL);
	if (!cgroup->directory)
		return error_from_errno(error, errno, "cannot find %s", directory);
	cgroup->path = cgroup->directory + measure_root(cgroup->directory);
	return 0;
}

int cgroup_find(struct cgroup *cgroup, const char *path, struct cst_error **error)
{
	cleanup_free char *directory = NULL;
	const char *root;

	if (is_cgroup(path))
		return take_directory(cgroup, path, error);
	if (!(root = find_root(error)))
		return -1;
	/* A line of /proc/PID/cgroup starts so. */
	path += strncmp(path, "0::", 3) == 0 ? 3 : 0;
	if (!(directory = text_format("%s/%s", root, path)))
		return error_no_memory(error);
	if (is_cgroup(directory))
		return take_directory(cgroup, directory, error);
	error_from_errno(error, ESRCH, "there is no version 2 control group %s", path);
	return error_hint(error, "the line of /proc/PID/cgroup that starts with 0:: names one");
}

static bool is_subgroup(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

static bool has_suffix(const char *name, const char *suffix)
{
	return strcmp(strrchr(name, '.') ?: "", suffix) == 0;
}

/* Only slices are searched, since a container or a user's manager has units of its own. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as slices are nested. */
static char *search_slices(const char *directory, const char *unit)
{
	CLEANUP(closedir) DIR *listing = opendir(directory);
	const struct dirent *entry;
	char *found = NULL;

	while (!found && listing && (entry = readdir(listing))) {
		cleanup_free char *path = text_format("%s/%s", directory, entry->d_name);

		if (!path || !is_subgroup(entry))
			continue;
		/* systemd puts an underscore before a name that could be a controller's file. */
		if (strcmp(entry->d_name + (entry->d_name[0] == '_'), unit) == 0)
			found = TAKE(path);
		else if (has_suffix(entry->d_name, ".slice"))
			found = search_slices(path, unit);
	}
	return found;
}

int cgroup_find_unit(struct cgroup *cgroup, const char *name, struct cst_error **error)
{
	const char *root = find_root(error);
	cleanup_free char *service = text_format("%s.service", name);
	cleanup_free char *directory = NULL;

	if (!root || !service)
		return error_no_memory(error);
	directory = search_slices(root, name) ?: search_slices(root, service);
	if (directory)
		return take_directory(cgroup, directory, error);
	error_from_errno(error, ESRCH, "no unit called %s is running", name);
	return error_hint(error, "'systemctl status' lists them; give a user's unit with --cgroup");
}

static char *read_path(pid_t pid)
{
	cleanup_free char *text = procfs_read(pid, "cgroup");
	const char *line = text && strncmp(text, "0::", 3) != 0 ? strstr(text, "\n0::") : text;

	line = line ? strstr(line, "::") + 2 : NULL;
	return line ? strndup(line, strcspn(line, "\n")) : NULL;
}

int cgroup_find_process(struct cgroup *cgroup, pid_t pid, struct cst_error **error)
{
	cleanup_free char *path = read_path(pid);

	if (!path)
		return error_set(error, CST_ERROR_NOT_FOUND, "process %d has no control group",
				 pid);
	return cgroup_find(cgroup, path, error);
}

void cgroup_free(struct cgroup *cgroup)
{
	free(cgroup->directory);
	*cgroup = (struct cgroup){ 0 };
}

static bool list_own(const char *directory, pid_list *pids)
{
	cleanup_free char *path = text_format("%s/cgroup.procs", directory);
	CLEANUP(fclose) FILE *file = path ? fopen(path, "re") : NULL;
	char line[32];

	while (file && fgets(line, sizeof(line), file)) {
		pid_t pid = strtol(line, NULL, 10);

		if (pid > 0 && !array_append(pids, pid))
			return false;
	}
	return path;
}

/* NOLINTNEXTLINE(misc-no-recursion): the length of a path limits the depth. */
static bool list_tree(const char *directory, pid_list *pids)
{
	CLEANUP(closedir) DIR *listing = opendir(directory);
	const struct dirent *entry;

	while (listing && (entry = readdir(listing))) {
		cleanup_free char *path = NULL;

		if (is_subgroup(entry) &&
		    (!(path = text_format("%s/%s", directory, entry->d_name)) ||
		     !list_tree(path, pids)))
			return false;
	}
	return list_own(directory, pids);
}

bool cgroup_list(const struct cgroup *cgroup, pid_list *pids)
{
	return list_tree(cgroup->directory, pids);
}

int cgroup_has(const struct cgroup *cgroup, pid_t pid)
{
	cleanup_free char *path = read_path(pid);
	size_t length = strlen(cgroup->path);

	if (!path)
		return -1;
	/* The kernel adds " (deleted)" for a dead process whose group has been removed. */
	return strncmp(path, cgroup->path, length) == 0 &&
	       (!path[length] || path[length] == '/' || strcmp(path + length, " (deleted)") == 0);
}
